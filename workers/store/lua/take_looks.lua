-- The games whose look has come. Their look moves ahead, so that a lost job heals itself.
-- ARGV: now, how many.

local games = redis.call('ZRANGEBYSCORE', LOOKS, '-inf', ARGV[1], 'LIMIT', 0, ARGV[2])
for _, game in ipairs(games) do redis.call('ZADD', LOOKS, ARGV[1] + JOB_LEASE_S, game) end
return games
