-- ARGV: buyers. Returns the stamp, then their members.

local reply = { stamp() }
for _, user in ipairs(ARGV) do
  for _, member in ipairs(redis.call('ZRANGEBYLEX', directory, '(' .. user .. '\0', '(' .. user .. '\1')) do
    reply[#reply + 1] = member
  end
end
return reply
