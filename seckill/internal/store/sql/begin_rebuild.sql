-- Epochs come from the clock, so that a product opened again, even in a new
-- database, never meets the keys of its namesake.
WITH product AS (
    UPDATE seckill_products
    SET mode = 'queue',
        epoch = greatest(epoch + 1, (extract(epoch FROM clock_timestamp()) * 1e6)::bigint),
        lease_until = clock_timestamp() + make_interval(secs => $5::float8)
    WHERE product_id = $1::text AND mode = $2::text AND epoch = $3::bigint AND revision = $4::bigint
      AND (lease_until IS NULL OR lease_until <= clock_timestamp())
    RETURNING product_id, epoch
), unfinished AS (
    DELETE FROM seckill_queues
    WHERE product_id IN (SELECT product_id FROM product) AND epoch = $3::bigint AND source IS NOT NULL
)
INSERT INTO seckill_queues (product_id, epoch, source, redis)
SELECT product_id, epoch, $6::bigint, $7::text FROM product
RETURNING epoch
