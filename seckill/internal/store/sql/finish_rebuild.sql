-- Makes the keys of epoch $2 the queue, in place of those of epoch $3. The new
-- revision fences a rebuilder who still takes the old keys for the queue.
WITH product AS (
    UPDATE seckill_products SET lease_until = NULL, revision = revision + 1
    WHERE product_id = $1::text AND mode = 'queue' AND epoch = $2::bigint
    RETURNING product_id
), bound AS (
    UPDATE seckill_bindings SET keys_broker = $10::text WHERE product_id IN (SELECT product_id FROM product)
), built AS (
    UPDATE seckill_queues SET source = NULL, seen_at = clock_timestamp(), ticket = $4::bigint, taken = $5::bigint
    WHERE product_id IN (SELECT product_id FROM product) AND epoch = $2::bigint
), settled AS (
    INSERT INTO seckill_queues AS q (product_id, epoch, settled_at, found_ticket, accounted, dropped)
    SELECT product_id, $3::bigint, clock_timestamp(), $6::bigint, $7::bigint + $8::bigint, $9::bigint
    FROM product WHERE $3::bigint <> 0
    ON CONFLICT (product_id, epoch) DO UPDATE
    SET settled_at = excluded.settled_at, found_ticket = excluded.found_ticket, dropped = excluded.dropped,
        accounted = coalesce(q.ordered, $7::bigint) + $8::bigint
)
SELECT FROM product
