UPDATE seckill_products
SET lease_until = clock_timestamp() + make_interval(secs => $3::float8)
WHERE product_id = $1::text AND mode = 'sync' AND epoch = $2::bigint
