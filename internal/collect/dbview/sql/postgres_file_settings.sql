SELECT lower(name), setting
FROM pg_file_settings
WHERE applied AND lower(name) IN ('idle_session_timeout', 'idle_in_transaction_session_timeout', 'statement_timeout', 'lock_timeout', 'default_transaction_read_only')
ORDER BY seqno
