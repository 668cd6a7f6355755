-- Runs with the stock row locked, so that no batch of the old epoch commits after it.
UPDATE seckill_bindings SET caught_up = greatest(caught_up, $2::bigint)
WHERE product_id = $1::text AND broker = $3::text
  AND EXISTS (SELECT FROM seckill_products WHERE product_id = $1::text AND epoch = $2::bigint)
