-- Each buyer's last failure.
SELECT DISTINCT ON (user_id) user_id, coalesce(epoch, 0), coalesce(ticket, 0), reason, created_at, refunded
FROM seckill_failures
WHERE product_id = $1::text
ORDER BY user_id, id DESC
