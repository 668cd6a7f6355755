WITH product AS (
    DELETE FROM seckill_products
    WHERE product_id = $1::text AND ends_at <= now() AND mode = 'sync'
    RETURNING product_id
), orders AS (
    DELETE FROM seckill_orders WHERE product_id IN (SELECT product_id FROM product)
)
SELECT EXISTS (SELECT FROM product)
