-- Stops every change to the keys, so that they can be read in pages. Returns the
-- last ticket or -1, then whether the holders, queue and dead letters exist.

local ticket = tonumber(redis.call('HGET', state, 'ticket'))
if ticket then
  redis.call('HSET', state, 'run_id', 'sealed')
end
return { ticket or -1, redis.call('EXISTS', holders), redis.call('EXISTS', queue), redis.call('EXISTS', dead) }
