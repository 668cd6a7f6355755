-- Lists a product under every buyer for a while. ARGV: the product, the ms.

redis.call('ZREMRANGEBYSCORE', crowded, '-inf', now_ms())
redis.call('ZADD', crowded, now_ms() + ARGV[2], ARGV[1])
redis.call('PEXPIRE', crowded, ARGV[2])
return 1
