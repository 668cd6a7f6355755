-- The products named in $1 and, if $2, all that are on sale or still have a queue.
SELECT product_id, stock, remaining, starts_at, ends_at, mode, epoch, revision,
       coalesce(ends_at <= now(), false)     AS ended,
       coalesce(lease_until > now(), false)  AS leased,
       coalesce(quiet_until > now(), false)  AS quiet
FROM seckill_products
WHERE product_id = ANY ($1::text[])
   OR $2::boolean AND (mode = 'queue' OR ends_at IS NULL OR ends_at > now())
ORDER BY opened_at
