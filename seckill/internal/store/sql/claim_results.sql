-- Takes the oldest rows for $2 seconds, until they hold $3 results.
WITH free AS (
    SELECT id, size FROM seckill_results
    WHERE broker IN ($1::text, '') AND claimed_until < clock_timestamp()
    ORDER BY id LIMIT $4::bigint
    FOR UPDATE SKIP LOCKED
), counted AS (
    SELECT id, sum(size) OVER (ORDER BY id) - size AS earlier FROM free
), claimed AS (
    UPDATE seckill_results SET claimed_until = clock_timestamp() + make_interval(secs => $2::float8)
    WHERE id = ANY (ARRAY(SELECT id FROM counted WHERE earlier < $3::bigint))
    RETURNING id, product_id, status, ids, users, reasons, created_at
)
SELECT * FROM claimed ORDER BY id
