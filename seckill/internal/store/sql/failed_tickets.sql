SELECT ticket, reason FROM seckill_failures WHERE product_id = $1::text AND epoch = $2::bigint AND ticket = ANY ($3::bigint[])
