-- One statement, so the stock row is never locked across a round trip. If the
-- same buyer races past NOT EXISTS, the unique constraint undoes all of it.
WITH unit AS (
    UPDATE seckill_products SET remaining = remaining - 1
    WHERE product_id = $1::text
      AND mode = 'sync'
      AND remaining > 0
      AND (ends_at IS NULL OR ends_at > clock_timestamp())
      AND NOT EXISTS (SELECT FROM seckill_orders WHERE product_id = $1::text AND user_id = $2::text)
      -- Or the product may have a broker that this statement cannot see.
      AND revision = (SELECT revision FROM seckill_products WHERE product_id = $1::text)
    RETURNING product_id
), placed AS (
    INSERT INTO seckill_orders (product_id, user_id)
    SELECT product_id, $2::text FROM unit
    RETURNING id
), results AS (
    INSERT INTO seckill_results (broker, product_id, status, ids, users)
    SELECT broker, product_id, 'COMPLETED', ARRAY[placed.id], ARRAY[$2::text]
    FROM placed, seckill_bindings WHERE product_id = $1::text AND broker <> ''
)
SELECT id FROM placed
