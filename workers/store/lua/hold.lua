-- Notes what a due ruling waits for. Given a version, also stops asking until the game has another.

local state = call('HMGET', GAME .. input.game, 'due_as', 'version', 'due_since')
if not state[1] then return end
call('HSET', GAME .. input.game, 'waiting_for', input.reason, 'is_withheld', input.is_withheld and 1 or 0)
-- A ruling that we will not make is not waiting, so it is never late.
local due_at = call('ZSCORE', DUE, state[1])
if input.is_withheld then
  call('SADD', WITHHELD, state[1])
  call('ZREM', DUE_WAITING, state[1])
elseif due_at and call('SREM', WITHHELD, state[1]) == 1 then
  call('ZADD', DUE_WAITING, math.max(tonumber(due_at), tonumber(state[3])), state[1])
end
if tonumber(state[2]) == input.until_version_after then unschedule_ruling(state[1]) end
