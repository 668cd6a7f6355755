-- Starts the keys of a new epoch. They expire unless they are published.
-- ARGV: seconds to live.

if redis.call('EXISTS', holders) == 0 then
  -- No buyer has the empty id. The field also keeps the hash from vanishing.
  redis.call('HSET', holders, '', run_id())
  redis.call('XGROUP', 'CREATE', queue, group, '0', 'MKSTREAM')
  redis.call('XADD', dead, 'MAXLEN', 0, '0-1', 'reason', '') -- leaves an empty stream
  for _, key in ipairs({ holders, queue, dead }) do
    redis.call('EXPIRE', key, ARGV[1])
  end
end
return 1
