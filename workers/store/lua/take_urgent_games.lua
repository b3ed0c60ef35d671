-- Those of the games that are light, and have no urgent job waiting.

local taken = {}
for _, game in ipairs(input.games) do
  local state = call('HMGET', GAME .. game, 'version', 'urgent_until')
  local is_waiting = (tonumber(state[2]) or 0) > input.now
  if state[1] and not is_waiting and call('SCARD', TOPIC .. game) <= HEAVY_EVENTS then
    call('HSET', GAME .. game, 'urgent_until', input.now + JOB_LEASE_S)
    taken[#taken + 1] = game
  end
end
return taken
