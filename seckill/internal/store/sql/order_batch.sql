-- The lock returns the stock row's newest version, so a batch that waited
-- behind a rebuild or a refund finds itself fenced.
WITH product AS (
    SELECT product_id FROM seckill_products
    WHERE product_id = $1::text AND mode = 'queue' AND epoch = $2::bigint AND revision = $3::bigint
    FOR NO KEY UPDATE
), placed AS (
    INSERT INTO seckill_orders (product_id, user_id, epoch, ticket)
    SELECT product.product_id, entry.user_id, $2::bigint, entry.ticket
    FROM product, unnest($4::text[], $5::bigint[]) AS entry (user_id, ticket)
    ON CONFLICT (product_id, user_id) DO NOTHING
    RETURNING ticket, id
), taken AS (
    UPDATE seckill_products SET remaining = remaining - (SELECT count(*) FROM placed)
    WHERE product_id = $1::text AND EXISTS (SELECT FROM placed)
)
SELECT EXISTS (SELECT FROM product), array_agg(ticket), array_agg(id) FROM placed
