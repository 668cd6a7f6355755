UPDATE seckill_products SET mode = 'sync'
WHERE product_id = $1::text AND mode = 'queue' AND epoch = $2::bigint AND ends_at <= now()
