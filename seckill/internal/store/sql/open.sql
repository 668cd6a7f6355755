INSERT INTO seckill_products (product_id, stock, remaining, starts_at, ends_at)
SELECT $1::text, $2::bigint, $2::bigint, $3::timestamptz, $4::timestamptz
WHERE (SELECT count(*) FROM seckill_products WHERE ends_at IS NULL OR ends_at > now()) < $5::bigint
ON CONFLICT (product_id) DO NOTHING
