-- Has games judged afresh, even those that were set aside.

for _, game in ipairs(input.games) do
  if call('SISMEMBER', GAMES, game) == 1 then
    call('HDEL', GAME .. game, 'tries', 'retry_at', 'rest_until')
    touch(game, input.now)
    if input.void_crowded and call('HEXISTS', TOPIC_INFO .. game, 'crowded') == 1 then void_reads(game) end
  end
end
