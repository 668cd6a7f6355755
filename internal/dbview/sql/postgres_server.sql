WITH timer AS (
    -- reset_val leaves out what the guard has set.
    SELECT name, reset_val AS value FROM pg_settings WHERE name LIKE '%\_timeout'
    UNION ALL
    SELECT split_part(entry, '=', 1), split_part(entry, '=', 2)
    FROM pg_db_role_setting, unnest(setconfig) AS entry
), span AS (
    SELECT name, (value || CASE WHEN value ~ '\d$' THEN 'ms' ELSE '' END)::interval AS span
    FROM timer
    WHERE name LIKE '%\_timeout' AND value ~ '^\d[\d.]* *(us|ms|s|min|h|d)?$'
), shortest AS (
    SELECT name, min(span) FILTER (WHERE span > '0') AS span FROM span GROUP BY name
)
SELECT 'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1),
       pg_is_in_recovery() OR current_setting('default_transaction_read_only')::bool,
       current_setting('max_connections')::int,
       current_setting('superuser_reserved_connections')::int
           + coalesce(current_setting('reserved_connections', true)::int, 0),
       coalesce((SELECT span FROM shortest WHERE name = 'idle_session_timeout'), '0'),
       coalesce((SELECT span FROM shortest WHERE name = 'idle_in_transaction_session_timeout'), '0'),
       coalesce((SELECT span FROM shortest WHERE name = 'statement_timeout'), '0'),
       coalesce((SELECT span FROM shortest WHERE name = 'lock_timeout'), '0')
