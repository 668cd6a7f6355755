DO $$
BEGIN
    IF to_regclass('seckill_orders_by_user') IS NULL THEN
        -- Orders would queue behind a long wait for the lock.
        SET LOCAL lock_timeout = '100ms';
        CREATE INDEX seckill_orders_by_user ON seckill_orders (user_id);
    END IF;
END
$$
