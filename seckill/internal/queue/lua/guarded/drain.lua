-- Pauses reservations, and seals the keys once nobody is queued. Dead letters
-- hold units that only these keys know of, so with any the sale goes on.
-- ARGV: ms that the pause lasts. Returns 1 if it sealed the keys.

if redis.call('XLEN', dead) > tonumber(redis.call('HGET', state, 'malformed')) then
  redis.call('HDEL', state, 'paused_until')
  return 0
end
if redis.call('XLEN', queue) > 0 then
  redis.call('HSET', state, 'paused_until', now_ms() + ARGV[1])
  return 0
end
redis.call('HSET', state, 'run_id', 'sealed')
return 1
