SELECT /*+ MAX_EXECUTION_TIME(2000) */
       p.id, COALESCE(p.user, ''), COALESCE(p.db, ''), COALESCE(p.command, ''), COALESCE(p.state, ''), COALESCE(t.trx_state, ''),
       LEFT(COALESCE(p.info, ''), 1024), COALESCE(GREATEST(p.time, 0), 0),
       -- InnoDB gives the start in the zone of the server's host, whatever time_zone is.
       COALESCE(GREATEST(TIMESTAMPDIFF(SECOND, t.trx_started, CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', 'SYSTEM')), 0), 0)
FROM information_schema.processlist p
LEFT JOIN information_schema.innodb_trx t ON t.trx_mysql_thread_id = p.id
WHERE p.id <> CONNECTION_ID()
  AND p.user <> 'system user'
  AND p.command NOT IN ('Daemon', 'Binlog Dump', 'Binlog Dump GTID')
LIMIT 10000
