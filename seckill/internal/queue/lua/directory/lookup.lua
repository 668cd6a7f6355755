-- ARGV: buyers. Returns the stamp, then their members, with one for each crowded product.

local reply = { stamp() }
local for_all = redis.call('ZRANGEBYSCORE', crowded, now_ms(), '+inf')
for _, user in ipairs(ARGV) do
  for _, product in ipairs(for_all) do
    reply[#reply + 1] = user .. '\0' .. product
  end
  for _, member in ipairs(redis.call('ZRANGEBYLEX', directory, '(' .. user .. '\0', '(' .. user .. '\1')) do
    reply[#reply + 1] = member
  end
end
return reply
