-- A row that is locked has buyers, and is held by a statement of its own.
UPDATE seckill_products
SET lease_until = clock_timestamp() + make_interval(secs => $3::float8)
WHERE product_id IN (
    SELECT product_id FROM seckill_products
    JOIN unnest($1::text[], $2::bigint[]) AS seen (product_id, epoch) USING (product_id, epoch)
    WHERE mode = 'sync'
    FOR NO KEY UPDATE OF seckill_products SKIP LOCKED
)
