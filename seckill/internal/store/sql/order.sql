-- One statement, so the stock row is never locked across a round trip. If the
-- same buyer races past NOT EXISTS, the unique constraint undoes all of it.
WITH unit AS (
    UPDATE seckill_products SET remaining = remaining - 1
    WHERE product_id = $1::text
      AND mode = 'sync'
      AND remaining > 0
      AND (ends_at IS NULL OR ends_at > clock_timestamp())
      AND NOT EXISTS (SELECT FROM seckill_orders WHERE product_id = $1::text AND user_id = $2::text)
    RETURNING product_id
)
INSERT INTO seckill_orders (product_id, user_id)
SELECT product_id, $2::text FROM unit
RETURNING id
