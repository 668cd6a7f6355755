SELECT pid, usename::text, datname::text, coalesce(application_name, ''),
       CASE WHEN backend_type IS NULL THEN 'hidden' ELSE coalesce(state, '') END,
       coalesce(wait_event_type, ''), coalesce(wait_event, ''),
       -- As bytes: a statement is in its own database's encoding, on which a text function may fail.
       substr(textsend(coalesce(query, '')), 1, 1024),
       coalesce(greatest(clock_timestamp() - state_change, '0'), '0'),
       coalesce(greatest(clock_timestamp() - xact_start, '0'), '0')
FROM pg_stat_activity
-- The type of a session that the monitor may not see is null.
WHERE coalesce(backend_type, 'client backend') = 'client backend'
  AND usename IS NOT NULL AND datname IS NOT NULL
  AND pid <> pg_backend_pid()
LIMIT 10000
