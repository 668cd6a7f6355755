-- Retries or refunds dead letters. ARGV: 'retry' or 'refund', the ms that a
-- returned unit waits, then a letter's id and its buyer's order id, or 0, in turn.

local function requeue(user)
  local ticket = string.format('%d', redis.call('HINCRBY', state, 'ticket', 1))
  redis.call('XADD', queue, '*', 'user', user, 'ticket', ticket)
  redis.call('HSET', holders, user, 'q' .. ticket)
end

local function refund(user, reason)
  if redis.call('HINCRBY', state, 'left', 1) == 1 then
    -- Instances may still be answering "sold out" from memory, which they
    -- must never do to the unit's next holder.
    redis.call('HSET', state, 'sells_from', now_ms() + ARGV[2])
  end
  redis.call('HSET', holders, user, 'r' .. reason)
end

for i = 3, #ARGV, 2 do
  local id, order = ARGV[i], ARGV[i + 1]
  local letter = redis.call('XRANGE', dead, id, id)[1]
  if letter then
    local user = field(letter, 'user')
    if not user then
      redis.call('HINCRBY', state, 'malformed', -1)
    elseif order ~= '0' then
      redis.call('HSET', holders, user, 'o' .. order)
    elseif ARGV[1] == 'retry' then
      requeue(user)
    else
      refund(user, field(letter, 'reason'))
    end
    redis.call('XDEL', dead, id)
  end
end
return 1
