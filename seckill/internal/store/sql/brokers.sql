SELECT number, id, address,
       seen_at IS NOT NULL AS made,
       coalesce(seen_at, created_at) > now() - make_interval(secs => $1::float8) AS in_use
FROM seckill_brokers
ORDER BY number
