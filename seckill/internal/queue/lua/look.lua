-- Returns the sale's counters, the queue's depth, the dead letters, and the
-- oldest entry's age in ms.

local reply = redis.call('HMGET', state, 'left', 'ticket', 'drained', 'closed', 'malformed')
local oldest = redis.call('XRANGE', queue, '-', '+', 'COUNT', 1)[1]
reply[6] = redis.call('XLEN', queue)
reply[7] = redis.call('XLEN', dead)
reply[8] = oldest and math.max(0, now_ms() - string.match(oldest[1], '^%d+')) or 0
return reply
