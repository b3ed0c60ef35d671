-- Sheds topics of no known game, the bodies of events, and games that have not changed since they were loaded.
-- include searching
-- include dropping
-- include lists
-- include inbox_entries

local function drop_game(game)
  local state = call('HMGET', GAME .. game, 'topics', 'bytes', 'played_bytes', 'due_as', 'verdict')
  relist(game, '', '', '')
  set_inbox_entries(game, {})
  set_shown(game, {})
  for _, topic in ipairs(words(state[1])) do
    call('SREM', READERS .. topic, game)
    if call('HINCRBY', TOPIC_INFO .. topic, 'users', -1) <= 0 then drop_topic(topic) end
  end
  drop_topic(game)
  call('SETBIT', DROPPED_OPENINGS, dropped_bit(game), 1)
  charge(-GAME_BYTES - (tonumber(state[2]) or 0))
  if state[3] then call('HINCRBY', META, 'played_bytes', whole(0 - state[3])) end
  if state[4] then forget_ruling(state[4]) end
  if state[5] then call('SADD', CHANGED, game) end
  call('DEL', GAME .. game)
  call('SREM', GAMES, game)
  call('ZREM', JUDGE_AT, game)
  call('ZREM', BACKLOG, game)
  call('HDEL', SET_ASIDE, game)
end

for _, topic in ipairs(input.orphans) do
  if call('HEXISTS', TOPIC_INFO .. topic, 'known') == 0 then drop_topic(topic) else call('ZREM', ORPHANS, topic) end
end
for _, id in ipairs(input.bodies) do
  drop_body(id)
  call('ZREM', PADDED, id)
end
for game, version in pairs(input.games) do
  if tonumber(call('HGET', GAME .. game, 'version')) == version then drop_game(game) end
end
