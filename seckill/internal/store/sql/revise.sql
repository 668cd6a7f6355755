UPDATE seckill_products SET revision = revision + 1
WHERE product_id = $1::text AND mode = 'queue' AND epoch = $2::bigint
