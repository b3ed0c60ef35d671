-- Has games judged afresh, even those that were set aside.
-- ARGV: when, then games.

for at = 2, #ARGV do
  redis.call('HDEL', GAME .. ARGV[at], 'tries', 'retry_at')
  touch(ARGV[at], ARGV[1])
end
