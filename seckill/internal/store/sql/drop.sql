WITH product AS (
    DELETE FROM seckill_products p
    WHERE product_id = $1::text AND ends_at <= now() AND mode = 'sync'
      AND NOT EXISTS (
          SELECT FROM seckill_queues q
          WHERE (q.product_id, q.epoch) = (p.product_id, p.epoch) AND settled_at IS NULL AND coalesce(source, q.epoch) <> 0
      )
    RETURNING product_id
), orders AS (
    DELETE FROM seckill_orders WHERE product_id IN (SELECT product_id FROM product)
), bindings AS (
    DELETE FROM seckill_bindings WHERE product_id IN (SELECT product_id FROM product)
), failures AS (
    DELETE FROM seckill_failures WHERE product_id IN (SELECT product_id FROM product)
), queues AS (
    DELETE FROM seckill_queues WHERE product_id IN (SELECT product_id FROM product)
)
SELECT FROM product
