UPDATE seckill_products
SET remaining = greatest(0, stock - (SELECT count(*) FROM seckill_orders WHERE product_id = $1::text))
WHERE product_id = $1::text
