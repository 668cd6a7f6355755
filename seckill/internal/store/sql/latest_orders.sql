-- Each buyer's newest order.
SELECT coalesce(latest.id, 0), coalesce(latest.product_id, '')
FROM unnest($1::text[]) WITH ORDINALITY AS buyer (user_id, place)
LEFT JOIN LATERAL (
    SELECT id, product_id FROM seckill_orders
    WHERE user_id = buyer.user_id
    ORDER BY id + 0 DESC -- "+ 0" keeps the planner from walking the primary key
    LIMIT 1
) latest ON true
ORDER BY buyer.place
