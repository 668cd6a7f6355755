-- Counts a failed write: the entry waits for a retry, or becomes a dead letter.
-- ARGV: id, buyer, ticket, failures before this one, reason, then the idle ms
-- that will make a writer claim it after its backoff, or -1 to give up.

local id, user, ticket, failures, reason, idle = unpack(ARGV)
local expected = failures == '0' and 'q' .. ticket or 'q' .. ticket .. ' ' .. failures
if redis.call('HGET', holders, user) ~= expected then
  return 0 -- settled, or counted already
end

if idle ~= '-1' then
  redis.call('XCLAIM', queue, group, 'backoff', 0, id, 'IDLE', idle, 'JUSTID')
  redis.call('HSET', holders, user, 'q' .. ticket .. ' ' .. (failures + 1))
  return 1
end

remove({ id })
local letter = redis.call('XADD', dead, '*', 'user', user, 'reason', reason)
redis.call('HSET', holders, user, 'd' .. letter .. ' ' .. reason)
raise('passed', tonumber(ticket))
return 1
