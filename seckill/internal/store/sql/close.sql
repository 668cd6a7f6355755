UPDATE seckill_products SET ends_at = least(ends_at, now()) WHERE product_id = $1::text
