-- Epochs come from the clock, so that a product opened again, even in a new
-- database, never meets the keys of its namesake.
UPDATE seckill_products
SET mode = 'queue',
    epoch = greatest(epoch + 1, (extract(epoch FROM clock_timestamp()) * 1e6)::bigint),
    lease_until = clock_timestamp() + make_interval(secs => $4::float8)
WHERE product_id = $1::text AND mode = $2::text AND epoch = $3::bigint
  AND (lease_until IS NULL OR lease_until <= clock_timestamp())
RETURNING epoch
