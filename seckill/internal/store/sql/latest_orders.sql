-- Each buyer's newest order among the $2 newest products that are not in queue
-- mode. Going by product spares every insert an index on user_id.
WITH recent AS (
    SELECT product_id FROM seckill_products WHERE mode = 'sync' ORDER BY opened_at DESC LIMIT $2::bigint
)
SELECT coalesce(latest.id, 0), coalesce(latest.product_id, '')
FROM unnest($1::text[]) WITH ORDINALITY AS buyer (user_id, place)
LEFT JOIN LATERAL (
    SELECT id, product_id FROM seckill_orders
    WHERE product_id = ANY (ARRAY(SELECT product_id FROM recent)) AND user_id = buyer.user_id
    ORDER BY id + 0 DESC -- "+ 0" keeps the planner from walking the primary key
    LIMIT 1
) latest ON true
ORDER BY buyer.place
