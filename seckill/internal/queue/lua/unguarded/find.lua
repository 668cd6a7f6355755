-- Returns how many of the keys exist, and 1 if this server is a primary.

local primary = string.find(redis.call('INFO', 'replication'), 'role:master', 1, true)
return { redis.call('EXISTS', state, holders, queue, dead), primary and 1 or 0 }
