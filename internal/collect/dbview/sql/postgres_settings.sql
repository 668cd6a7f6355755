SELECT name, setting, boot_val,
       source IN ('database', 'user', 'database user', 'client', 'session'),
       has_table_privilege('pg_file_settings', 'SELECT') AND has_function_privilege('pg_show_all_file_settings()', 'EXECUTE'),
       has_function_privilege('pg_read_file(text, bigint, bigint, boolean)', 'EXECUTE')
FROM pg_settings
WHERE name IN ('idle_session_timeout', 'idle_in_transaction_session_timeout', 'statement_timeout', 'lock_timeout', 'default_transaction_read_only')
