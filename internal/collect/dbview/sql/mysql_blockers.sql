SELECT /*+ MAX_EXECUTION_TIME(2000) */ waiter.trx_mysql_thread_id, blocker.trx_mysql_thread_id
FROM performance_schema.data_lock_waits w
JOIN information_schema.innodb_trx waiter ON waiter.trx_id = w.requesting_engine_transaction_id
JOIN information_schema.innodb_trx blocker ON blocker.trx_id = w.blocking_engine_transaction_id
WHERE blocker.trx_state <> 'LOCK WAIT'
LIMIT 24
