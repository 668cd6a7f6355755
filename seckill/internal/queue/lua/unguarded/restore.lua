-- Appends what a rebuild carries over. ARGV: 'queue' or 'dead', then an id and
-- two fields with their values, in turn.

local stream = ARGV[1] == 'queue' and queue or dead
for i = 2, #ARGV, 5 do
  -- A repeat is refused for its id. Publishing counts the entries.
  redis.pcall('XADD', stream, 'NOMKSTREAM', unpack(ARGV, i, i + 4))
end
return 1
