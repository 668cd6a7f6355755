-- The queue of epoch $4 stays unsettled, so that a rebuild carries it over.
WITH product AS (
    UPDATE seckill_products
    SET mode = 'sync',
        lease_until = clock_timestamp() + make_interval(secs => $6::float8),
        quiet_until = clock_timestamp() + make_interval(secs => $7::float8)
    WHERE product_id = $1::text AND mode = 'queue' AND epoch = $2::bigint AND revision = $3::bigint
    RETURNING product_id, stock - remaining AS ordered
), noted AS (
    INSERT INTO seckill_queues AS q (product_id, epoch, redis, ordered)
    SELECT product_id, $4::bigint, $5::text, ordered FROM product WHERE $4::bigint <> 0
    ON CONFLICT (product_id, epoch) DO UPDATE SET ordered = coalesce(q.ordered, excluded.ordered)
)
SELECT FROM product
