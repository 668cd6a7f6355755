-- Every script begins with this. The client may send a script again after a
-- timeout, so each is written to be safe to repeat.

local state, holders, queue, dead = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local group = 'writers'

local function run_id()
  return string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
end

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- field returns one value of a stream entry, or nil.
local function field(entry, name)
  local fields = entry[2] or {}
  for i = 1, #fields, 2 do
    if fields[i] == name then
      return fields[i + 1]
    end
  end
end

local function raise(name, value)
  if value > tonumber(redis.call('HGET', state, name)) then
    redis.call('HSET', state, name, value)
  end
end

-- delete drops acknowledged entries. XDEL searches for each, which would be a
-- quarter of Redis's work, so a batch at the front of the queue is cut off whole.
local function delete(ids)
  local last, cut = ids[#ids], 0
  -- Entries are handed out in order, so any other that is older is pending.
  if #redis.call('XPENDING', queue, group, '-', last, 1) == 0 then
    cut = redis.call('XTRIM', queue, 'MINID', last)
  end
  return cut + redis.call('XDEL', queue, unpack(ids, cut == #ids - 1 and #ids or 1))
end

local function advance_head()
  local next_ticket = redis.call('HGET', state, 'ticket') + 1
  local oldest = redis.call('XRANGE', queue, '-', '+', 'COUNT', 1)[1]
  if not oldest then
    raise('head', next_ticket)
  else
    local ticket = tonumber(string.match(field(oldest, 'ticket') or '', '^%d+$') or 0)
    raise('head', math.min(ticket, next_ticket))
  end
end

-- remove takes entries off the queue, and returns how many were still on it.
local function remove(ids)
  redis.call('XACK', queue, group, unpack(ids))
  local removed = delete(ids)
  advance_head()
  return removed
end
