UPDATE seckill_brokers SET seen_at = clock_timestamp(), address = $2::text WHERE id = $1::text
