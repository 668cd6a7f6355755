-- Each buyer's order beside the product's state, from one snapshot.
SELECT coalesce((SELECT id FROM seckill_orders o
                 WHERE o.product_id = buyer.product_id AND o.user_id = buyer.user_id), 0),
       coalesce(p.mode, ''),
       coalesce(p.remaining = 0, false),
       coalesce(p.ends_at <= now(), false)
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS buyer (product_id, user_id, place)
LEFT JOIN seckill_products p USING (product_id)
ORDER BY buyer.place
