WITH product AS (
    INSERT INTO seckill_products (product_id, stock, remaining, starts_at, ends_at)
    SELECT $1::text, $2::bigint, $2::bigint, $3::timestamptz, $4::timestamptz
    WHERE (SELECT count(*) FROM seckill_products WHERE ends_at IS NULL OR ends_at > now()) < $5::bigint
    ON CONFLICT (product_id) DO NOTHING
    RETURNING product_id
), bound AS (
    INSERT INTO seckill_bindings (product_id, broker) SELECT product_id, $6::text FROM product WHERE $6::text <> ''
    ON CONFLICT (product_id) DO UPDATE SET broker = excluded.broker
)
SELECT FROM product
