-- Returns the sale's counters, the queue's depth, the dead letters, the oldest
-- entry's age in ms, the head, and the ticket up to which a broker has confirmed.

local reply = redis.call('HMGET', state, 'left', 'ticket', 'drained', 'malformed')
local oldest = redis.call('XRANGE', queue, '-', '+', 'COUNT', 1)[1]
reply[5] = redis.call('XLEN', queue)
reply[6] = redis.call('XLEN', dead)
reply[7] = oldest and math.max(0, now_ms() - string.match(oldest[1], '^%d+')) or 0
reply[8] = redis.call('HGET', state, 'head')
reply[9] = redis.call('HGET', state, 'confirmed') or 0
return reply
