-- Notes what a due ruling waits for. Given a version, also stops asking until the game has another.

local state = call('HMGET', GAME .. input.game, 'due_as', 'version')
if not state[1] then return end
call('HSET', GAME .. input.game, 'waiting_for', input.reason, 'is_withheld', input.is_withheld and 1 or 0)
if tonumber(state[2]) == input.until_version_after then unschedule_ruling(state[1]) end
