UPDATE seckill_queues SET redis = $3::text WHERE product_id = $1::text AND epoch = $2::bigint
