-- Stops reservations. Those already made are still written.

redis.call('HSET', state, 'closed', 1)
return 1
