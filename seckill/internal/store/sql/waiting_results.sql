-- Those for the broker $1, or else those of the product $2.
SELECT coalesce(sum(size), 0), coalesce(extract(epoch FROM now() - min(created_at)), 0)::float8
FROM seckill_results
WHERE CASE WHEN $1::text = '' THEN product_id = $2::text ELSE broker IN ($1::text, '') END
