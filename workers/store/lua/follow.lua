-- A game reads further topics: keep their events, wake the game for them, and have the watcher read them.
-- ARGV: game, now, then topics.

local game, now = ARGV[1], ARGV[2]
for at = 3, #ARGV do
  local topic = ARGV[at]
  if redis.call('SCARD', READERS .. topic) < MAX_READERS then redis.call('SADD', READERS .. topic, game) end
  if adopt(topic) then
    redis.call('ZADD', ACTIVE, 'GT', now, topic)
    want(topic, now)
  end
end
