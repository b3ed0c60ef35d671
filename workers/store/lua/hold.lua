-- Notes what a due ruling waits for. Given a version, also stops asking until the game has another.
-- ARGV: game, reason, version or ''.

local state = redis.call('HMGET', GAME .. ARGV[1], 'due_as', 'version')
if not state[1] then return end
redis.call('HSET', GAME .. ARGV[1], 'waiting_for', ARGV[2])
if state[2] == ARGV[3] then redis.call('ZREM', DUE, state[1]) end
