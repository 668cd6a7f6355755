SET STATEMENT max_statement_time = 2 FOR
SELECT waiter.trx_mysql_thread_id, blocker.trx_mysql_thread_id
FROM information_schema.innodb_lock_waits w
JOIN information_schema.innodb_trx waiter ON waiter.trx_id = w.requesting_trx_id
JOIN information_schema.innodb_trx blocker ON blocker.trx_id = w.blocking_trx_id
WHERE blocker.trx_state <> 'LOCK WAIT'
LIMIT 24
