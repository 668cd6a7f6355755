-- Reserves a unit and joins the queue for each buyer in turn.
-- ARGV: queue capacity, buyers. Returns the head, a holding for each buyer,
-- then the last ticket and the units left.

local sale = redis.call('HMGET', state, 'left', 'ticket', 'head', 'closed', 'sells_from', 'paused_until')
local left, ticket, closed = tonumber(sale[1]), tonumber(sale[2]), sale[4] == '1'
local room = ARGV[1] - redis.call('XLEN', queue)
local waiting_to_sell = sale[5] ~= '0' and now_ms() < tonumber(sale[5])
local paused = sale[6] and now_ms() < tonumber(sale[6])

local held = redis.call('HMGET', holders, unpack(ARGV, 2))
local reply, reserved, updates = { sale[3] }, {}, {}
for i = 1, #ARGV - 1 do
  local user = ARGV[i + 1]
  local holding = reserved[user] or held[i]
  if holding and string.sub(holding, 1, 1) ~= 'r' then
    reply[i + 1] = holding
  elseif closed then
    reply[i + 1] = 'e'
  elseif left <= 0 or waiting_to_sell then
    reply[i + 1] = 's'
  elseif paused then
    reply[i + 1] = 'p'
  elseif room <= 0 then
    reply[i + 1] = 'f'
  else
    left, room, ticket = left - 1, room - 1, ticket + 1
    local number = string.format('%d', ticket)
    redis.call('XADD', queue, '*', 'user', user, 'ticket', number)
    reserved[user] = 'q' .. number
    updates[#updates + 1] = user
    updates[#updates + 1] = reserved[user]
    reply[i + 1] = 'n' .. number
  end
end

if #updates > 0 then
  redis.call('HSET', holders, unpack(updates))
  redis.call('HSET', state, 'left', left, 'ticket', ticket)
end
reply[#reply + 1] = string.format('%d', ticket)
reply[#reply + 1] = string.format('%d', left)
return reply
