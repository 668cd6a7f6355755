-- Keys that were built for the broker must be rebuilt, even for the same one again.
WITH product AS (
    UPDATE seckill_products SET revision = revision + 1
    WHERE product_id = $1::text AND epoch = $2::bigint AND revision = $3::bigint
    RETURNING product_id
), unbound AS (
    UPDATE seckill_bindings SET broker = '', keys_broker = 'abandoned' WHERE product_id IN (SELECT product_id FROM product)
), results AS (
    UPDATE seckill_results SET broker = '' WHERE product_id IN (SELECT product_id FROM product)
)
SELECT FROM product
