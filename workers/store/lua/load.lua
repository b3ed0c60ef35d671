-- A game's version, the shared settings, and the events of the given topics, all from one instant.
-- ARGV: game, then topics.

local ids, records = {}, {}
for at = 2, #ARGV do
  for _, id in ipairs(redis.call('SMEMBERS', TOPIC .. ARGV[at])) do ids[#ids + 1] = id end
end
for from = 1, #ids, 1000 do -- unpack() has a limit.
  local chunk = redis.call('HMGET', EVENTS, unpack(ids, from, math.min(from + 999, #ids)))
  records[#records + 1] = table.concat(chunk, '],[')
end
return {
  redis.call('HGET', GAME .. ARGV[1], 'version'),
  redis.call('HGET', META, 'policy'),
  table.concat(ids, ' '),
  table.concat(records, '],['),
}
