-- Nobody can count the buyers of a queue that no instance ever recorded.
SELECT product_id, epoch, lost, found_ticket = -1 AND redis = '' AS uncounted FROM seckill_queues
WHERE settled_at > now() - make_interval(secs => $1::float8) AND (lost > 0 OR found_ticket = -1 AND redis = '')
ORDER BY settled_at DESC
