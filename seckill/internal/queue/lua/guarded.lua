-- Keys that came through a restart or a failover look fine but may be behind,
-- so only the server process that they were built on may use them, until they are sealed.
if redis.call('EXISTS', state, holders, queue, dead) < 4 or redis.call('HGET', state, 'run_id') ~= run_id() then
  return redis.error_reply('STALE the sale must be rebuilt')
end
