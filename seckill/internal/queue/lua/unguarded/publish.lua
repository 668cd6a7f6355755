-- Completes loaded keys. ARGV: the holders, entries and dead letters that were
-- loaded, then the units on sale, closed, ticket, head and malformed.

if redis.call('HGET', holders, '') ~= run_id() then
  return redis.error_reply('STALE the server changed during the rebuild')
end
if redis.call('EXISTS', state) == 1 then
  return 1
end
if redis.call('HLEN', holders) ~= ARGV[1] + 1 or redis.call('XLEN', queue) ~= tonumber(ARGV[2])
    or redis.call('XLEN', dead) ~= tonumber(ARGV[3]) then
  return redis.error_reply('STALE keys were lost during the rebuild')
end

for _, key in ipairs({ holders, queue, dead }) do
  redis.call('PERSIST', key)
end
redis.call('HSET', state,
  'run_id', run_id(),
  'left', ARGV[4],       -- units on sale
  'sells_from', 0,       -- when returned units may sell, in ms
  'closed', ARGV[5],
  'ticket', ARGV[6],     -- the last one issued
  'head', ARGV[7],       -- the oldest still queued
  'delivered', 0,        -- the newest handed to a writer
  'confirmed', ARGV[7] - 1, -- a broker, if there is one, has all up to it
  'passed', 0,           -- the newest to leave the queue
  'drained', 0,          -- how many have left it
  'malformed', ARGV[8])  -- dead letters that hold no unit
return 1
