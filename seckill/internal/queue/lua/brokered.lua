-- With a broker, an entry is pending from when a relay takes it until the broker
-- has confirmed it. It then stays in the stream until its order or failure is
-- committed, so that it counts for positions, capacity and the audit.

-- acknowledge returns the ticket up to which the broker has confirmed them all.
local function acknowledge(ids)
  redis.call('XACK', queue, group, unpack(ids))
  local confirmed = tonumber(redis.call('HGET', state, 'delivered'))
  local first = redis.call('XPENDING', queue, group, '-', '+', 1)[1]
  if first then
    local entry = redis.call('XRANGE', queue, first[1], first[1])[1]
    confirmed = (entry and tonumber(field(entry, 'ticket')) or 1) - 1
  end
  raise('confirmed', confirmed)
  return tonumber(redis.call('HGET', state, 'confirmed'))
end
