-- One atomic count for the audit. Returns the units on sale, queued and in dead
-- letters, the newest ticket delivered, then the buyers whom writers hold.

local sale = redis.call('HMGET', state, 'left', 'malformed', 'delivered')
local reply = { sale[1], tostring(redis.call('XLEN', queue)), tostring(redis.call('XLEN', dead) - sale[2]), sale[3] }

local pending = redis.call('XPENDING', queue, group)
if pending[1] > 0 then
  for _, entry in ipairs(redis.call('XRANGE', queue, pending[2], pending[3])) do
    reply[#reply + 1] = field(entry, 'user')
  end
end
return reply
