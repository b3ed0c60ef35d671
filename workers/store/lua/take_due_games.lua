-- One job's worth of the games whose time has come. That time moves ahead, so a lost job heals itself.

local taken, events = {}, 0
for _, game in ipairs(call('ZRANGEBYSCORE', JUDGE_AT, '-inf', input.now, 'LIMIT', 0, input.limit)) do
  events = events + math.max(call('SCARD', TOPIC .. game), tonumber(call('HGET', GAME .. game, 'events')) or 0)
  if events > EVENTS_A_JOB and #taken > 0 then break end
  call('ZADD', JUDGE_AT, input.now + JOB_LEASE_S, game)
  taken[#taken + 1] = game
end
return taken
