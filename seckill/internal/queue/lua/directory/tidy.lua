-- Deletes a directory that lists nobody.

if redis.call('ZLEXCOUNT', directory, '[\1', '+') == 0 then
  redis.call('DEL', directory)
end
return 1
