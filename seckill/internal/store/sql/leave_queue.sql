-- Leaves the product to PostgreSQL, and settles its epoch and the source $4.
-- If $5, whoever held a unit without an order has lost it.
WITH product AS (
    UPDATE seckill_products
    SET mode = 'sync', revision = revision + 1,
        lease_until = clock_timestamp() + make_interval(secs => $6::float8),
        quiet_until = clock_timestamp() + make_interval(secs => $7::float8)
    WHERE product_id = $1::text AND epoch = $2::bigint AND revision = $3::bigint
    RETURNING product_id, stock - remaining AS ordered
), settled AS (
    INSERT INTO seckill_queues AS q (product_id, epoch, settled_at, found_ticket, accounted)
    SELECT product_id, epoch, clock_timestamp(), CASE WHEN $5::boolean THEN -1 END, ordered
    FROM product, (SELECT $2::bigint UNION SELECT $4::bigint) AS epochs (epoch)
    WHERE epoch <> 0
    ORDER BY epoch DESC
    ON CONFLICT (product_id, epoch) DO UPDATE
    SET settled_at = excluded.settled_at, found_ticket = excluded.found_ticket, source = NULL,
        accounted = coalesce(q.ordered, excluded.accounted)
)
SELECT FROM product
