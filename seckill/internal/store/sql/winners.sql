SELECT user_id, id FROM seckill_orders
WHERE product_id = $1::text AND user_id > $2::text
ORDER BY user_id
LIMIT $3::bigint
