SELECT /*+ MAX_EXECUTION_TIME(2000) */
       p.id, p.user, COALESCE(p.db, ''), p.command, COALESCE(p.state, ''), COALESCE(t.trx_state, ''),
       LEFT(COALESCE(p.info, ''), 1024), GREATEST(p.time, 0),
       COALESCE(TIMESTAMPDIFF(SECOND, t.trx_started, NOW()), 0)
FROM information_schema.processlist p
LEFT JOIN information_schema.innodb_trx t ON t.trx_mysql_thread_id = p.id
WHERE p.id <> CONNECTION_ID()
  AND p.user <> 'system user'
  AND p.command NOT IN ('Daemon', 'Binlog Dump', 'Binlog Dump GTID')
LIMIT 10000
