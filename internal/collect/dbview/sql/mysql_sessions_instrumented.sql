SELECT /*+ MAX_EXECUTION_TIME(2000) */
       p.id, COALESCE(p.user, ''), COALESCE(p.db, ''), COALESCE(p.command, ''), COALESCE(p.state, ''),
       CASE WHEN w.thread_id IS NOT NULL THEN 'LOCK WAIT' WHEN t.thread_id IS NOT NULL THEN 'RUNNING' ELSE '' END,
       LEFT(COALESCE(p.info, ''), 1024), COALESCE(GREATEST(p.time, 0), 0),
       -- The timer counts picoseconds.
       COALESCE(t.timer_wait DIV 1000000000000, 0)
FROM performance_schema.processlist p
JOIN performance_schema.threads h ON h.processlist_id = p.id
LEFT JOIN performance_schema.events_transactions_current t ON t.thread_id = h.thread_id AND t.state = 'ACTIVE'
LEFT JOIN (SELECT DISTINCT requesting_thread_id AS thread_id FROM performance_schema.data_lock_waits) w ON w.thread_id = h.thread_id
WHERE p.id <> CONNECTION_ID()
  AND p.user <> 'system user'
  AND p.command NOT IN ('Daemon', 'Binlog Dump', 'Binlog Dump GTID')
LIMIT 10000
