SELECT coalesce(r.rolname::text, ''), coalesce(d.datname::text, ''), split_part(entry, '=', 1), split_part(entry, '=', 2)
FROM pg_db_role_setting s
LEFT JOIN pg_roles r ON r.oid = s.setrole
LEFT JOIN pg_database d ON d.oid = s.setdatabase
CROSS JOIN unnest(s.setconfig) AS entry
WHERE split_part(entry, '=', 1) IN ('idle_session_timeout', 'idle_in_transaction_session_timeout', 'statement_timeout', 'lock_timeout', 'default_transaction_read_only')
ORDER BY 1, 2
LIMIT 10000
