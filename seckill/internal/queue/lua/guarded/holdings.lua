-- ARGV: buyers. Returns the head, then a holding for each buyer.

local reply = { redis.call('HGET', state, 'head') }
for i, holding in ipairs(redis.call('HMGET', holders, unpack(ARGV))) do
  reply[i + 1] = holding or ''
end
return reply
