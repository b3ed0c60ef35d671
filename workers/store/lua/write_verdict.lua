-- Stores a verdict and what follows from it, unless a newer one is there.
-- ARGV: game, the version judged, now, next look or '', verdict or '', outline, further topics.

local game, version, now, next_look, verdict = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4], ARGV[5]
local state = GAME .. game
local values = redis.call('HMGET', state, 'version', 'judged_version', 'judged_at', 'verdict', 'status', 'progress', 'lists', 'listed_as', 'due_as')
local old = {
  version = tonumber(values[1]), judged_version = tonumber(values[2]) or 0, judged_at = tonumber(values[3]) or 0,
  verdict = values[4], status = values[5], progress = values[6], lists = values[7] or '', listed_as = values[8], due_as = values[9],
}

local function relist(outline)
  local lists, listed_as = table.concat(outline.lists, ' '), string.format('%012d %s', outline.listed_at, game)
  if lists == old.lists and listed_as == old.listed_as then return end
  for name in old.lists:gmatch('%S+') do redis.call('ZREM', LIST .. name, old.listed_as) end
  for _, name in ipairs(outline.lists) do redis.call('ZADD', LIST .. name, 0, listed_as) end
  redis.call('HSET', state, 'lists', lists, 'listed_as', listed_as)
end

local function set_members(topic, members)
  local info = redis.call('HMGET', TOPIC_INFO .. topic, 'members', 'crowded')
  if members == info[1] then return end
  redis.call('HSET', TOPIC_INFO .. topic, 'members', members)
  if info[2] then
    void_reads(topic)
    redis.call('ZADD', ACTIVE, 'GT', now, topic)
    want(topic, now)
  end
end

-- Other games may share a further topic, so its members only grow.
local function add_members(topic, new)
  local members = redis.call('HGET', TOPIC_INFO .. topic, 'members') or ''
  for _, key in ipairs(new) do
    if #members < MAX_MEMBERS * 65 and not members:find(key, 1, true) then members = members .. ' ' .. key end
  end
  set_members(topic, members)
end

local function schedule_ruling(outline)
  local due_as = outline.ruling_due ~= cjson.null and game .. ' ' .. outline.disputer
  if old.due_as and old.due_as ~= due_as then
    redis.call('ZREM', DUE, old.due_as)
    redis.call('HDEL', state, 'due_as', 'due_since', 'waiting_for')
  end
  if due_as then
    redis.call('ZADD', DUE, outline.ruling_due, due_as)
    redis.call('HSET', state, 'due_as', due_as)
    redis.call('HSETNX', state, 'due_since', now)
    post(BELL, game)
  end
end

local function store(outline, further_topics)
  if verdict ~= old.verdict then
    redis.call('HSET', state, 'verdict', verdict, 'status', outline.status)
    redis.call('SADD', CHANGED, game)
  end
  if outline.progress ~= old.progress then redis.call('HSET', state, 'progress', outline.progress, 'progress_at', now) end
  relist(outline)

  set_members(game, table.concat(outline.members, ' '))
  local active_until = redis.call('ZSCORE', ACTIVE, game)
  for _, topic in ipairs(further_topics) do
    add_members(topic, outline.members)
    if active_until and not outline.settled then redis.call('ZADD', ACTIVE, 'GT', active_until, topic) end
  end
  if outline.settled then redis.call('ZREM', ACTIVE, game) end
  for _, topic in ipairs(outline.status ~= old.status and outline.lookups or {}) do
    redis.call('ZADD', ACTIVE, 'GT', now, topic)
    if adopt(topic) then want(topic, now) end
  end
  schedule_ruling(outline)
  if outline.ruled_by ~= cjson.null then
    local ours = outline.ruled_by == redis.call('HGET', META, 'pubkey')
    redis.call('SADD', RACES .. (ours and 'won' or 'lost'), game)
    redis.call('SREM', RACES .. (ours and 'lost' or 'won'), game)
  end
end

redis.call('HDEL', state, 'tries', 'error', 'retry_at')
redis.call('HDEL', SET_ASIDE, game)
if version < old.judged_version or (version == old.judged_version and now < old.judged_at) then return 0 end

redis.call('HSET', state, 'judged_version', version, 'judged_at', now)
if verdict ~= '' then store(cjson.decode(ARGV[6]), cjson.decode(ARGV[7])) end
if version == old.version then
  if next_look == '' then redis.call('ZREM', LOOKS, game) else redis.call('ZADD', LOOKS, next_look, game) end
end
return 1
