-- Lets any relay take entries at once. ARGV: the idle ms for that, then their ids.

local claim = { 'XCLAIM', queue, group, 'backoff', 0, unpack(ARGV, 2) }
for _, word in ipairs({ 'IDLE', ARGV[1], 'JUSTID' }) do
  claim[#claim + 1] = word
end
redis.call(unpack(claim))
return 1
