SELECT FROM seckill_products WHERE product_id = $1::text FOR NO KEY UPDATE
