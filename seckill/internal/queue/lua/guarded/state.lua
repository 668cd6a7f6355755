-- Returns the sale's counters, the queue's depth, the dead letters, and the
-- oldest entry's age in ms.

local reply = redis.call('HMGET', state, 'left', 'ticket', 'drained', 'malformed')
local oldest = redis.call('XRANGE', queue, '-', '+', 'COUNT', 1)[1]
reply[5] = redis.call('XLEN', queue)
reply[6] = redis.call('XLEN', dead)
reply[7] = oldest and math.max(0, now_ms() - string.match(oldest[1], '^%d+')) or 0
return reply
