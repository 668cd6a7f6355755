-- Runs with the stock row locked, so it sees every marker and failure.
WITH product AS (
    SELECT product_id FROM seckill_open_epochs WHERE product_id = $1::text AND epoch = $2::bigint AND broker = $3::text
), placed AS (
    INSERT INTO seckill_orders (product_id, user_id, epoch, ticket)
    SELECT product.product_id, entry.user_id, $2::bigint, entry.ticket
    FROM product, unnest($4::text[], $5::bigint[]) AS entry (user_id, ticket)
    WHERE entry.ticket NOT IN (SELECT ticket FROM seckill_failures WHERE product_id = $1::text AND epoch = $2::bigint)
    ON CONFLICT (product_id, user_id) DO NOTHING
    RETURNING ticket, id, user_id
), taken AS (
    UPDATE seckill_products SET remaining = remaining - (SELECT count(*) FROM placed)
    WHERE product_id = $1::text AND EXISTS (SELECT FROM placed)
), results AS (
    INSERT INTO seckill_results (broker, product_id, status, ids, users)
    SELECT $3::text, $1::text, 'COMPLETED', array_agg(id), array_agg(user_id) FROM placed HAVING count(*) > 0
)
SELECT EXISTS (SELECT FROM product), array_agg(ticket), array_agg(id) FROM placed
