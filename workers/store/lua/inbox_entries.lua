-- Putting a game in its players' inboxes, and taking it out. For the scripts that include it.
-- The game's hash has each player's schedule as `inbox <pubkey>`, and in `inboxes` where they are indexed.

local function restamp(pubkey)
  if call('EXISTS', INBOX .. pubkey .. '/joined', INBOX .. pubkey .. '/invited') == 0 then
    call('HDEL', INBOX_STAMPS, pubkey)
  else
    call('HSET', INBOX_STAMPS, pubkey, whole(call('HINCRBY', META, 'inbox_changes', 1)))
  end
end

local function set_inbox_entries(game, entries)
  local state, paths, is_kept = GAME .. game, {}, {}
  local old_paths = words(call('HGET', state, 'inboxes'))
  for at, entry in ipairs(entries) do
    paths[at] = entry.place.pubkey .. '/' .. entry.index .. '/' .. entry.place.source
    is_kept[paths[at]] = true
  end
  for _, path in ipairs(old_paths) do
    if not is_kept[path] then
      local pubkey, index, source = path:match('^(%x+)/(%a+)/(.+)$')
      call('ZREM', INBOX .. path, game)
      if call('EXISTS', INBOX .. path) == 0 then call('ZREM', INBOX .. pubkey .. '/' .. index, source) end
      call('HDEL', state, 'inbox ' .. pubkey)
      restamp(pubkey)
    end
  end
  for at, entry in ipairs(entries) do
    local place = entry.place
    call('ZADD', INBOX .. place.pubkey .. '/' .. entry.index, 'GT', place.joined_at, place.source)
    local moved = call('ZADD', INBOX .. paths[at], 'CH', place.rank, game)
    if moved == 1 or entry.schedule ~= call('HGET', state, 'inbox ' .. place.pubkey) then
      call('HSET', state, 'inbox ' .. place.pubkey, entry.schedule)
      restamp(place.pubkey)
    end
  end
  if #paths > 0 then
    call('HSET', state, 'inboxes', table.concat(paths, ' '))
  elseif #old_paths > 0 then
    call('HDEL', state, 'inboxes')
  end
end
