-- Records the dead letters that only Redis knew of.
WITH failed AS (
    INSERT INTO seckill_failures (product_id, user_id, reason)
    SELECT $1::text, user_id, reason FROM unnest($3::text[], $4::text[]) AS letter (user_id, reason)
    WHERE user_id NOT IN (SELECT user_id FROM seckill_failures WHERE product_id = $1::text AND NOT refunded)
    RETURNING id, user_id, reason
)
INSERT INTO seckill_results (broker, product_id, status, ids, users, reasons)
SELECT $2::text, $1::text, 'FAILED', array_agg(id), array_agg(user_id), array_agg(reason) FROM failed GROUP BY id / 2000
