-- Takes the lock that an insert needs, and runs nothing. LOCK would need a transaction block.
EXPLAIN INSERT INTO seckill_orders (product_id, user_id) VALUES ('', '')
