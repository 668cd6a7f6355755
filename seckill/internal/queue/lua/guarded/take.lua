-- Hands a writer its next batch: what it holds already, so that a lost reply
-- loses nothing; then what others have left idle; then new entries.
-- ARGV: writer, batch size, idle ms. Returns the time and the number of
-- malformed entries, then id, buyer and holding for each entry.

local writer, size = ARGV[1], tonumber(ARGV[2])

local function read(from, count)
  local streams = count > 0 and redis.call('XREADGROUP', 'GROUP', group, writer, 'COUNT', count, 'STREAMS', queue, from)
  return streams and streams[1][2] or {}
end

local entries = read('0', size)
if #entries == 0 then
  entries = redis.call('XAUTOCLAIM', queue, group, writer, ARGV[3], '0', 'COUNT', size)[2]
end
for _, entry in ipairs(read('>', size - #entries)) do
  entries[#entries + 1] = entry
end

local reply = { string.format('%d', now_ms()), '0' }
if #entries == 0 then
  return reply
end

local users = {}
for i = 1, #entries do
  users[i] = field(entries[i], 'user') or ''
end
local held = redis.call('HMGET', holders, unpack(users))

local n, delivered, malformed = #reply, 0, {}
for i = 1, #entries do
  local entry, holding = entries[i], held[i] or ''
  local ticket = field(entry, 'ticket') or ''
  local number = tonumber(ticket)
  -- A pattern is slow, and only an entry that has failed before needs one.
  if number and (holding == 'q' .. ticket or string.match(holding, '^q(%d+) %d+$') == ticket) then
    reply[n + 1], reply[n + 2], reply[n + 3] = entry[1], users[i], holding
    n, delivered = n + 3, number > delivered and number or delivered
  else
    malformed[#malformed + 1] = entry[1]
    local text = string.sub(table.concat(entry[2] or {}, ' '), 1, 200)
    redis.call('XADD', dead, '*', 'reason', 'a queue entry matches no reservation', 'entry', text)
  end
end

raise('delivered', delivered)
if #malformed > 0 then
  -- Each by its id, since those before it may be with a broker, and not pending.
  redis.call('XACK', queue, group, unpack(malformed))
  redis.call('XDEL', queue, unpack(malformed))
  advance_head()
  redis.call('HINCRBY', state, 'malformed', #malformed)
  reply[2] = tostring(#malformed)
end
return reply
