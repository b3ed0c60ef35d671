-- Stores a verdict and what follows from it, unless a newer one is there or the game has been shed.
-- include lists
-- include inbox_entries
-- include searching

local game, version, now, outline = input.game, input.version, input.now, input.outline
local state = GAME .. game
local names = { 'version', 'judged_version', 'judged_at', 'verdict', 'status', 'progress', 'due_as', 'race', 'bytes', 'played_bytes' }
local old = {}
for at, value in ipairs(call('HMGET', state, unpack(names))) do old[names[at]] = value end
local is_current = version == tonumber(old.version)

-- Other games may share a further topic, so its members only grow. Copies of a game come after it, so
-- the first game to read the topic has room that no other can take.
local function add_members(topic)
  local info = call('HMGET', TOPIC_INFO .. topic, 'members', 'first_user', 'crowded')
  local members = words(info[1])
  local before = table.concat(members, ' ')
  local room = outline.is_favoured and MAX_FAVOURED_MEMBERS or MAX_MEMBERS
  if info[2] == game then room = MAX_FAVOURED_MEMBERS + MAX_MEMBERS end
  for _, member in ipairs(outline.members) do
    if #members < room and not has_word(before, member) then members[#members + 1] = member end
  end
  set_members(topic, members, now)
  if info[3] and table.concat(members, ' ') ~= before then -- This verdict took them for crowded out.
    touch(game, now)
    is_current = false
  end
end

local function keep_reading()
  local active_until = call('ZSCORE', ACTIVE, game)
  for _, topic in ipairs(input.further_topics) do
    add_members(topic)
    if active_until and not outline.settled then call('ZADD', ACTIVE, 'GT', active_until, topic) end
  end
  if outline.settled then call('ZREM', ACTIVE, game) end
  -- A player may publish its first profile only after the game.
  local look_up_until = math.max(now + LOOKUP_S, outline.is_played and tonumber(active_until) or 0)
  for _, topic in ipairs(outline.status ~= old.status and outline.lookups or {}) do
    use_topic(game, topic, now)
    call('ZADD', ACTIVE, 'GT', look_up_until, topic)
  end
end

local function index()
  set_shown(game, input.search_terms)
  for topic, name in pairs(outline.names) do
    if call('EXISTS', TOPIC_INFO .. topic) == 1 then set_name(topic, 'game_name', name, outline.listed_at, '') end
  end
end

-- A former key may have leaked, so it counts only in a match that we did rule on.
local function is_our_ruling(pubkey)
  local keys = call('HMGET', META, 'pubkey', 'former_pubkeys')
  if pubkey == keys[1] then return true end
  if not has_word(keys[2] or '', pubkey) then return false end
  return call('EXISTS', SIGNED .. game) == 1 or call('SISMEMBER', RACES .. 'won', game) == 1
end

-- A ruling is due a whole wait after the last move. If we had that move for half of it, we watched the play.
local function enqueue(due_as)
  local known = call('HMGET', state, 'due_since', 'progress_at')
  local ours_at = math.max(outline.ruling_due, tonumber(known[1]))
  call('ZADD', DUE, outline.ruling_due, due_as)
  if call('SISMEMBER', WITHHELD, due_as) == 0 then call('ZADD', DUE_WAITING, ours_at, due_as) end
  if ours_at - tonumber(known[2]) > input.dispute_wait_s / 2 then
    call('ZADD', DUE_WATCHED, outline.ruling_due, due_as)
  else
    call('ZREM', DUE_WATCHED, due_as)
  end
end

local function schedule_ruling()
  local due_as = outline.ruling_due and game .. ' ' .. outline.disputer
  if old.due_as and old.due_as ~= due_as then
    forget_ruling(old.due_as)
    call('HDEL', state, 'due_as', 'due_since', 'waiting_for', 'is_withheld')
  end
  if due_as then
    call('HSET', state, 'due_as', due_as)
    call('HSETNX', state, 'due_since', now)
    enqueue(due_as)
    post(WAKE_UPS, game)
  end
end

local function note_race()
  if outline.race and outline.race ~= old.race then
    call('HSET', state, 'race', outline.race)
    post(RACE_NEWS, game)
  end
  if outline.ruled_by then
    local is_ours = is_our_ruling(outline.ruled_by)
    call('SADD', RACES .. (is_ours and 'won' or 'lost'), game)
    call('SREM', RACES .. (is_ours and 'lost' or 'won'), game)
  elseif old.status == 'final' then
    call('SREM', RACES .. 'won', game)
    call('SREM', RACES .. 'lost', game)
  end
end

-- The ladder also counts each pair of opponents, and the feed lists a ruling under each player.
local function rating_bytes()
  local meetings = math.floor((#outline.members) ^ 2 / 4)
  return RATING_BYTES + MEETING_BYTES * meetings + (outline.ruled_by and LISTING_BYTES * #outline.members or 0)
end

local function account()
  local listings = #outline.lists + (outline.quota and #outline.quota.shared_lists or 0)
  local bytes = text_bytes(#input.verdict) + LISTING_BYTES * listings + SHOWN_BYTES * #input.search_terms
  for _, entry in ipairs(input.inbox_entries) do bytes = bytes + text_bytes(#entry.schedule) + INBOX_ENTRY_BYTES end
  if outline.is_played then bytes = bytes + rating_bytes() end
  local played_bytes = outline.is_played and bytes + GAME_BYTES + input.bytes_of_events or 0
  charge(bytes - (tonumber(old.bytes) or 0))
  call('HINCRBY', META, 'played_bytes', whole(played_bytes - (tonumber(old.played_bytes) or 0)))
  call('HSET', state, 'bytes', bytes, 'played_bytes', played_bytes)
  if outline.is_played then
    call('ZREM', UNTAKEN, game)
    call('ZREM', UNPLAYED, game)
  end
  if is_current and not outline.has_junk then call('ZREM', UNSORTED, game) end
end

local function store()
  if input.verdict ~= old.verdict then
    call('HSET', state, 'verdict', input.verdict, 'status', outline.status)
    call('SADD', CHANGED, game)
  end
  if outline.progress ~= old.progress then call('HSET', state, 'progress', outline.progress, 'progress_at', now) end
  local quota = outline.quota and outline.quota.owner_list .. ' ' .. table.concat(outline.quota.shared_lists, ' ')
  relist(game, table.concat(outline.lists, ' '), quota or '', string.format('%012d %s', outline.listed_at, game))
  set_inbox_entries(game, input.inbox_entries)
  set_members(game, outline.members, now)
  keep_reading()
  index()
  schedule_ruling()
  note_race()
  account()
end

if not old.version or version > tonumber(old.version) then return end
call('HDEL', state, 'tries', 'error', 'retry_at')
call('HDEL', SET_ASIDE, game)
if version >= (tonumber(call('ZSCORE', BACKLOG, game)) or math.huge) then call('ZREM', BACKLOG, game) end
local judged_version, judged_at = tonumber(old.judged_version) or 0, tonumber(old.judged_at) or 0
if version < judged_version or (version == judged_version and now < judged_at) then return end

call('HSET', state, 'judged_version', whole(version), 'judged_at', now)
if input.events > HEAVY_EVENTS then
  call('HSET', state, 'events', input.events, 'rest_until', now + HEAVY_REST_S)
  if not is_current then call('ZADD', JUDGE_AT, now + HEAVY_REST_S, game) end
end
if outline then store() end
if is_current and input.judge_at then
  call('ZADD', JUDGE_AT, input.judge_at, game)
elseif is_current then
  call('ZREM', JUDGE_AT, game)
end
