-- The directory is a sorted set of "buyer\0product". Its first member, "\0" and
-- then a stamp, tells a directory that may have lost members from the last one.
-- Beside it are the crowded products, each with the time until which it counts.

local directory, crowded = KEYS[1], KEYS[2]

local function stamp()
  local first = redis.call('ZRANGE', directory, 0, 0)[1] or ''
  return string.sub(first, 1, 41) == '\0' .. run_id() and first or ''
end
