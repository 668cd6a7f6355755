DELETE FROM seckill_results WHERE id = ANY ($1::bigint[])
