UPDATE seckill_products
SET lease_until = clock_timestamp() + make_interval(secs => $3::float8)
WHERE product_id = $1::text AND mode = $4::text AND epoch = $2::bigint
