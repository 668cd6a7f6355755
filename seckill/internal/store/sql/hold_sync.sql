UPDATE seckill_products
SET mode = 'sync',
    lease_until = clock_timestamp() + make_interval(secs => $2::float8),
    quiet_until = CASE mode WHEN 'queue' THEN clock_timestamp() + make_interval(secs => $3::float8) ELSE quiet_until END
WHERE product_id = $1::text
