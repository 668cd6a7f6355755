-- Takes entries off the queue whose orders or failures are committed. One that
-- is no longer queued under its ticket was delivered twice, and is left alone.
-- ARGV: n buyers, then an id, a ticket, and 'o' with the order's id or 'd' with
-- the reason, n times. Returns the time, or 0 if it settled none.

local n = #ARGV / 4
local held = redis.call('HMGET', holders, unpack(ARGV, 1, n))
local head = tonumber(redis.call('HGET', state, 'head'))
local ids, updates, seen, newest, orders, at_front = {}, {}, {}, 0, 0, true
for i = 1, n do
  local user, id, ticket, outcome = ARGV[i], ARGV[n + 3 * i - 2], ARGV[n + 3 * i - 1], ARGV[n + 3 * i]
  if held[i] == 'q' .. ticket and not seen[ticket] then
    seen[ticket] = true
    if string.byte(outcome) == string.byte('d') then
      local reason = string.sub(outcome, 2)
      outcome = 'd' .. redis.call('XADD', dead, '*', 'user', user, 'reason', reason) .. ' ' .. reason
    else
      orders = orders + 1
    end
    ticket = tonumber(ticket)
    at_front, newest = at_front and ticket == head + #ids, math.max(newest, ticket)
    ids[#ids + 1] = id
    updates[#updates + 1] = user
    updates[#updates + 1] = outcome
  end
end
if #ids == 0 then
  return 0
end

redis.call('HSET', holders, unpack(updates))
if redis.call('XPENDING', queue, group)[1] > 0 and tonumber(redis.call('HGET', state, 'confirmed')) < newest then
  acknowledge(ids)
end
if at_front then
  redis.call('XTRIM', queue, 'MINID', ids[#ids])
end
redis.call('XDEL', queue, unpack(ids, at_front and #ids or 1))
advance_head()
redis.call('HINCRBY', state, 'drained', orders)
raise('passed', newest)
return now_ms()
