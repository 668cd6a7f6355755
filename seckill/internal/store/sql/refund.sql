WITH refunded AS (
    UPDATE seckill_failures SET refunded = true
    WHERE product_id = $1::text AND user_id = ANY ($3::text[]) AND NOT refunded
    RETURNING id, user_id, reason
), latest AS (
    SELECT DISTINCT ON (user_id) * FROM refunded ORDER BY user_id, id DESC
)
INSERT INTO seckill_results (broker, product_id, status, ids, users, reasons)
SELECT $2::text, $1::text, 'REFUNDED', array_agg(id), array_agg(user_id), array_agg(reason) FROM latest HAVING count(*) > 0
