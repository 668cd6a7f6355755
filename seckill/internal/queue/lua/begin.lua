-- Starts the keys of a new epoch. They expire unless they are published.
-- ARGV: seconds to live.

if redis.call('EXISTS', state) == 0 then
  -- No buyer has the empty id. The field also keeps the hash from vanishing.
  redis.call('HSETNX', holders, '', run_id())
  redis.call('EXPIRE', holders, ARGV[1])
end
return 1
