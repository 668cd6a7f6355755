-- Runs with the stock row locked, so no reservation gets both an order and a failure.
WITH product AS (
    SELECT product_id FROM seckill_open_epochs WHERE product_id = $1::text AND epoch = $2::bigint AND broker = $3::text
), failed AS (
    INSERT INTO seckill_failures (product_id, user_id, epoch, ticket, reason)
    SELECT product.product_id, entry.user_id, $2::bigint, entry.ticket, entry.reason
    FROM product, unnest($4::text[], $5::bigint[], $6::text[]) AS entry (user_id, ticket, reason)
    WHERE NOT EXISTS (SELECT FROM seckill_orders WHERE product_id = $1::text AND user_id = entry.user_id)
    ON CONFLICT DO NOTHING
    RETURNING id, user_id, reason
), results AS (
    INSERT INTO seckill_results (broker, product_id, status, ids, users, reasons)
    SELECT $3::text, $1::text, 'FAILED', array_agg(id), array_agg(user_id), array_agg(reason) FROM failed HAVING count(*) > 0
)
SELECT (SELECT count(*) FROM failed) FROM product
