-- Counts a try at judging a game, before the work, so that a job that kills its worker is counted too.
-- Returns 1 to go ahead, or 0 if the game is gone or set aside.

local game, now = input.game, input.now
local state = GAME .. game
if call('SISMEMBER', GAMES, game) == 0 then
  call('ZREM', JUDGE_AT, game)
  call('ZREM', BACKLOG, game)
  return 0
end
call('HDEL', state, 'urgent_until')

local retry_at = tonumber(call('HGET', state, 'retry_at'))
if retry_at and now >= retry_at then
  call('HSET', state, 'retry_at', now + SET_ASIDE_S)
  return 1
end
if not retry_at then
  if call('HINCRBY', state, 'tries', 1) <= MAX_TRIES then return 1 end
  retry_at = now + SET_ASIDE_S
  call('HSET', state, 'retry_at', retry_at)
  call('HSET', SET_ASIDE, game, call('HGET', state, 'error') or 'its worker died each time')
end
call('ZADD', JUDGE_AT, retry_at, game)
call('ZREM', BACKLOG, game)
return 0
