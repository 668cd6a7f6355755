-- The products named in $1 and, if $2, all that are on sale or still have a queue.
-- Nobody could report a queue in use while the server was down, so its start counts.
SELECT p.product_id, stock, remaining, starts_at, ends_at, mode, p.epoch, revision,
       coalesce(ends_at <= now(), false)     AS ended,
       coalesce(lease_until > now(), false)  AS leased,
       coalesce(quiet_until > now(), false)  AS quiet,
       CASE WHEN q.settled_at IS NULL THEN coalesce(q.source, p.epoch) ELSE 0 END AS source,
       q.source IS NOT NULL                  AS building,
       coalesce(q.redis, '')                 AS redis_address,
       greatest(q.seen_at, pg_postmaster_start_time()) > now() - make_interval(secs => $3::float8) AS in_use,
       coalesce(b.broker, '')                AS broker,
       coalesce(b.keys_broker, '')           AS keys_broker,
       coalesce(b.caught_up = p.epoch, false) AS caught_up
FROM seckill_products p
LEFT JOIN seckill_queues q USING (product_id, epoch)
LEFT JOIN seckill_bindings b USING (product_id)
WHERE p.product_id = ANY ($1::text[])
   OR $2::boolean AND (mode = 'queue' OR ends_at IS NULL OR ends_at > now()
                       OR q.settled_at IS NULL AND coalesce(q.source, q.epoch) <> 0)
ORDER BY opened_at
