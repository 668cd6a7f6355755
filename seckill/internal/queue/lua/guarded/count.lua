-- One atomic count for the audit. Returns the units on sale, queued and in dead
-- letters, the newest ticket to have left the queue, then the buyers still before it.

local sale = redis.call('HMGET', state, 'left', 'malformed', 'passed')
local reply = { sale[1], tostring(redis.call('XLEN', queue)), tostring(redis.call('XLEN', dead) - sale[2]), sale[3] }

local from, passed = '-', tonumber(sale[3])
while true do
  local page = redis.call('XRANGE', queue, from, '+', 'COUNT', 100)
  for _, entry in ipairs(page) do
    if (tonumber(field(entry, 'ticket')) or 0) > passed then
      return reply
    end
    reply[#reply + 1] = field(entry, 'user')
  end
  if #page == 0 then
    return reply
  end
  from = '(' .. page[#page][1]
end
