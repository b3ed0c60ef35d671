-- A game reads further topics: keep their events, wake the game for them, and have the watcher read them.

if call('SISMEMBER', GAMES, input.game) == 0 then return end
for _, topic in ipairs(input.topics) do
  if call('SCARD', READERS .. topic) < MAX_READERS then call('SADD', READERS .. topic, input.game) end
  use_topic(input.game, topic, input.now)
end
