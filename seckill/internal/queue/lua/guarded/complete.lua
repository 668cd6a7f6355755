-- Settles entries whose orders are committed.
-- ARGV: the newest ticket, n entry ids, then buyer and holding n times.

local n = (#ARGV - 1) / 3
local removed = remove({ unpack(ARGV, 2, n + 1) })

if removed < n then
  -- Another writer got here first, and may have given up on an order that this one wrote.
  for i = n + 2, #ARGV, 2 do
    local letter = string.match(redis.call('HGET', holders, ARGV[i]) or '', '^d(%S+)')
    if letter then
      redis.call('XDEL', dead, letter)
    end
  end
end

redis.call('HSET', holders, unpack(ARGV, n + 2))
redis.call('HINCRBY', state, 'drained', removed)
raise('passed', tonumber(ARGV[1]))
return 1
