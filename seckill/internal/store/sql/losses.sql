SELECT product_id, epoch, lost FROM seckill_queues
WHERE settled_at > now() - make_interval(secs => $1::float8) AND lost > 0
ORDER BY settled_at DESC
