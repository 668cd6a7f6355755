-- Puts loaded keys on sale. ARGV: stock, winners loaded.

local stock, winners = tonumber(ARGV[1]), tonumber(ARGV[2])
if redis.call('HGET', holders, '') ~= run_id() then
  return redis.error_reply('STALE the server changed during the rebuild')
end
if redis.call('EXISTS', state) == 1 then
  return 1
end
if redis.call('HLEN', holders) ~= winners + 1 then
  return redis.error_reply('STALE winners were lost during the rebuild')
end

redis.call('XGROUP', 'CREATE', queue, group, '0', 'MKSTREAM')
redis.call('XADD', dead, 'MAXLEN', 0, '*', 'reason', '') -- leaves an empty stream
redis.call('PERSIST', holders)
redis.call('HSET', state,
  'run_id', run_id(),
  'left', math.max(0, stock - winners), -- units on sale
  'sells_from', 0,                      -- when returned units may sell, in ms
  'closed', 0,
  'ticket', 0,                          -- the last one issued
  'head', 1,                            -- the oldest still queued
  'delivered', 0,                       -- the newest handed to a writer
  'passed', 0,                          -- the newest to leave the queue
  'drained', 0,                         -- how many have left it
  'malformed', 0)                       -- dead letters that hold no unit
return 1
