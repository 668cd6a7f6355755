-- Returns the stamp, after making one if this server has made none.

if stamp() == '' then
  redis.call('ZREMRANGEBYLEX', directory, '-', '(\1')
  redis.call('ZADD', directory, 0, '\0' .. run_id() .. table.concat(redis.call('TIME'), '.'))
end
return stamp()
