-- ARGV: the ids of entries that the broker has confirmed.

return acknowledge(ARGV)
