SELECT product_id FROM seckill_products p
LEFT JOIN seckill_queues q USING (product_id, epoch)
WHERE ends_at <= now() AND mode = 'sync' AND (q.settled_at IS NOT NULL OR coalesce(q.source, q.epoch, 0) = 0)
ORDER BY ends_at DESC
LIMIT $1::bigint
