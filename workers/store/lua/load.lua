-- A game's version, the shared settings, and the given topics with their records, all from one instant.

local topics = {}
for _, topic in ipairs(input.topics) do
  local ids, records = call('SMEMBERS', TOPIC .. topic), {}
  for from = 1, #ids, 1000 do -- unpack() has a limit.
    local chunk = call('HMGET', EVENTS, unpack(ids, from, math.min(from + 999, #ids)))
    records[#records + 1] = table.concat(chunk, '\n')
  end
  local info = call('HMGET', TOPIC_INFO .. topic, 'known', 'members', 'sorts', 'received', 'crowded')
  local losses, lost_for_good = call('HGET', LOSSES, topic), call('SISMEMBER', LOST_FOR_GOOD, topic)
  topics[#topics + 1] = { table.concat(ids, '\n'), table.concat(records, '\n'), losses, lost_for_good, unpack(info) }
end
return { call('HGET', GAME .. input.game, 'version'), call('HGET', META, 'policy'), topics }
