-- Gives a product the broker $4, and the orders that it has their results.
WITH product AS (
    UPDATE seckill_products SET revision = revision + 1
    WHERE product_id = $1::text AND epoch = $2::bigint AND revision = $3::bigint
    RETURNING product_id
), bound AS (
    INSERT INTO seckill_bindings (product_id, broker) SELECT product_id, $4::text FROM product
    ON CONFLICT (product_id) DO UPDATE SET broker = excluded.broker
), results AS (
    INSERT INTO seckill_results (broker, product_id, status, ids, users)
    SELECT $4::text, product_id, 'COMPLETED', array_agg(id), array_agg(user_id)
    FROM product JOIN seckill_orders USING (product_id)
    GROUP BY product_id, id / 2000
)
SELECT FROM product
