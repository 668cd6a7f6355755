SELECT /*+ MAX_EXECUTION_TIME(2000) */ waiter.processlist_id, blocker.processlist_id
FROM performance_schema.data_lock_waits w
JOIN performance_schema.threads waiter ON waiter.thread_id = w.requesting_thread_id
JOIN performance_schema.threads blocker ON blocker.thread_id = w.blocking_thread_id
WHERE waiter.processlist_id IS NOT NULL AND blocker.processlist_id IS NOT NULL
  AND w.blocking_thread_id NOT IN (SELECT requesting_thread_id FROM performance_schema.data_lock_waits)
LIMIT 24
