-- Applies a `filing_plan.Plan`: stores its events, and has the games that read them judged again.
-- Returns the number of new events, the games that gained one, the topics of no known game that did,
-- the topics that are due for sorting, how many topics belong to no known game, and the bytes in use.
-- include searching

local now, may_shed = input.now, input.may_shed
local added, games, orphans, overgrown = 0, {}, {}, {}

local function store_event(event)
  if call('HSETNX', EVENTS, event.id, event.record) == 0 then
    call('HINCRBY', SHARES, event.id, 1)
    return
  end
  added = added + 1
  charge(text_bytes(#event.record))
  if event.body then
    call('HSET', BODIES, event.id, event.body)
    charge(text_bytes(#event.body))
    if event.is_padded then call('ZADD', PADDED, -#event.body, event.id) end
  end
end

local function open_game(topic)
  if call('SADD', GAMES, topic.name) == 0 then return end
  adopt(topic.name)
  call('HSET', TOPIC_INFO .. topic.name, 'members', topic.opener)
  -- A game that was shed starts above its old versions, so that no stale job can write its verdict.
  call('HSETNX', GAME .. topic.name, 'version', whole(now * 1000))
  -- Its verdict is charged now, or a backlog of jobs would hide how large the store is about to be.
  call('HSET', GAME .. topic.name, 'bytes', FIRST_VERDICT_BYTES)
  charge(GAME_BYTES + FIRST_VERDICT_BYTES)
  if may_shed then call('ZADD', UNTAKEN, topic.shed_order, topic.name) end
end

local function note_growth(topic, bytes, junk_bytes)
  local info = TOPIC_INFO .. topic.name
  local fields = call('HMGET', info, 'known', 'sort_at', 'received')
  if not fields[3] then charge(TOPIC_BYTES) end
  local received = call('HINCRBY', info, 'received', bytes)
  if may_shed and received > (tonumber(fields[2]) or SORT_EVERY_BYTES) then overgrown[#overgrown + 1] = topic.name end
  if fields[1] then
    call('ZADD', ACTIVE, 'GT', topic.active_until, topic.name)
    if may_shed and junk_bytes > 0 then call('ZINCRBY', UNSORTED, -junk_bytes, topic.name) end
    for _, game in ipairs(readers_of(topic.name)) do
      touch(game, topic.can_wait and now + JUNK_WAIT_S or input.judge_at)
      if input.is_backlog then call('ZADD', BACKLOG, call('HGET', GAME .. game, 'version'), game) end
      if not topic.can_wait then games[#games + 1] = game end
    end
  elseif not input.is_trusted then
    if call('ZADD', ORPHANS, 'NX', now, topic.name) == 1 and input.read_orphans then request_read(topic.name, now) end
    if input.wake_orphans then call('ZADD', ACTIVE, 'GT', now, topic.name) end
    orphans[#orphans + 1] = topic.name
  end
end

for _, topic in ipairs(input.topics) do
  if topic.opener then open_game(topic) end
  local bytes, junk_bytes = 0, 0
  for _, place in ipairs(topic.events) do
    local event = input.events[place + 1]
    if call('SADD', TOPIC .. topic.name, event.id) == 1 then
      store_event(event)
      charge(FILING_BYTES)
      bytes = bytes + event.weight
      if not event.opens then junk_bytes = junk_bytes + event.weight end
    end
  end
  if bytes > 0 then note_growth(topic, bytes, junk_bytes) end
  for _, given in ipairs(topic.names or {}) do set_name(topic.name, 'profile_name', given.name, given.date, given.id) end
end

for _, topic in ipairs(input.turned_away) do
  if call('HEXISTS', TOPIC_INFO .. topic, 'known') == 1 then
    void_reads(topic)
  else
    call('SETBIT', DROPPED, dropped_bit(topic), 1)
  end
end
if #input.turned_away > 0 and call('HINCRBY', META, 'turned_away', #input.turned_away) > MAX_DROPPED_MARKS then
  call('HSET', META, 'orphans_dropped', 1)
end
for id, sighting in pairs(input.to_remember) do call('HSET', TURNED_AWAY, id, sighting) end
for _, id in ipairs(input.to_forget) do call('HDEL', TURNED_AWAY, id) end
for _, topic in ipairs(input.lost_for_good) do
  if call('HEXISTS', TOPIC_INFO .. topic, 'known') == 1 and call('SADD', LOST_FOR_GOOD, topic) == 1 then
    for _, game in ipairs(readers_of(topic)) do touch(game, input.judge_at) end
  end
end
for _, game in ipairs(input.refused_games) do call('SETBIT', DROPPED_OPENINGS, dropped_bit(game), 1) end
if #input.refused_games > 0 then call('HINCRBY', META, 'refused_games', #input.refused_games) end

local used_bytes = (tonumber(call('HGET', META, 'bytes')) or 0) + charged
return { added, games, orphans, overgrown, #orphans > 0 and call('ZCARD', ORPHANS) or 0, used_bytes }
