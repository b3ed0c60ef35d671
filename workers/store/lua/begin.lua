-- Counts a try at judging a game, before the work, so that a job that kills its worker is counted too.
-- ARGV: game, now. Returns 1 to go ahead, or 0 while the game is set aside.

local game, now = ARGV[1], tonumber(ARGV[2])
local state = GAME .. game
local retry_at = tonumber(redis.call('HGET', state, 'retry_at'))

if retry_at and now >= retry_at then
  redis.call('HSET', state, 'retry_at', now + SET_ASIDE_S)
  return 1
end
if not retry_at then
  if redis.call('HINCRBY', state, 'tries', 1) <= MAX_TRIES then return 1 end
  retry_at = now + SET_ASIDE_S
  redis.call('HSET', state, 'retry_at', retry_at)
  redis.call('HSET', SET_ASIDE, game, redis.call('HGET', state, 'error') or 'its worker died each time')
end
redis.call('ZADD', LOOKS, retry_at, game)
return 0
