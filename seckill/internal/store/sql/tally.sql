-- "Settled" leaves out the orders that Redis still counted as queued: those
-- past ticket $2, and those of the buyers in $3.
SELECT p.stock, p.remaining, p.mode, p.epoch, orders.total, orders.passed - (
           SELECT count(*) FROM seckill_orders o
           WHERE o.product_id = p.product_id AND o.user_id = ANY ($3::text[])
             AND o.epoch = p.epoch AND o.ticket <= $2::bigint
       )
FROM seckill_products p, LATERAL (
    SELECT count(*) AS total,
           count(*) FILTER (WHERE o.epoch IS DISTINCT FROM p.epoch OR o.ticket <= $2::bigint) AS passed
    FROM seckill_orders o
    WHERE o.product_id = p.product_id
) orders
WHERE p.product_id = $1::text
