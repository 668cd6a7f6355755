-- Records what an instance saw of its queues. Within one ticket the taken units
-- only fall, by refunds, so the lower figure is the newer.
INSERT INTO seckill_queues AS q (product_id, epoch, ticket, taken, redis, seen_at)
SELECT mark.product_id, mark.epoch, mark.ticket, mark.taken, $6::text, CASE WHEN mark.fresh THEN clock_timestamp() END
FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[], $5::boolean[]) AS mark (product_id, epoch, ticket, taken, fresh)
JOIN seckill_products p ON p.product_id = mark.product_id AND p.epoch >= mark.epoch
ORDER BY mark.product_id COLLATE "C", mark.epoch DESC -- so that instances do not deadlock
ON CONFLICT (product_id, epoch) DO UPDATE
SET ticket = greatest(q.ticket, excluded.ticket),
    taken = CASE WHEN (excluded.ticket, q.taken) > (q.ticket, excluded.taken) THEN excluded.taken ELSE q.taken END,
    redis = excluded.redis,
    seen_at = greatest(q.seen_at, excluded.seen_at)
