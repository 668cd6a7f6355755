INSERT INTO seckill_brokers (number, id, address) VALUES ($1::integer, $2::text, $3::text) ON CONFLICT DO NOTHING
