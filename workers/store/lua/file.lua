-- Files verified events under their topics, within the limits, and wakes the games that read them.
-- ARGV: now, when to judge, relay or '', least time to stay active, trusted, then the filings as JSON rows.
-- Returns the number of new events, the games that gained one, and the topics of those that belong to none.

local now, look_at, relay = tonumber(ARGV[1]), ARGV[2], ARGV[3]
local least_active, trusted = tonumber(ARGV[4]), ARGV[5] == '1'
local our_key = redis.call('HGET', META, 'pubkey')
local topics, order, added = {}, {}, 0

local function topic_named(name)
  if not topics[name] then
    local info = redis.call('HMGET', TOPIC_INFO .. name, 'known', 'members', 'opened', 'epoch', 'read ' .. relay)
    topics[name] = {
      name = name, known = info[1], members = info[2] or '', opened = tonumber(info[3]) or 0,
      epoch = info[4], read_at = tonumber(info[5]), size = redis.call('SCARD', TOPIC .. name), bytes = 0,
    }
    order[#order + 1] = topics[name]
  end
  return topics[name]
end

local function release(id)
  local shares = redis.call('HINCRBY', SHARES, id, -1)
  if shares <= 0 then redis.call('HDEL', SHARES, id) end
  if shares < 0 then redis.call('HDEL', EVENTS, id) end
end

-- A slot keeps its first arrivals and its earliest dates. So junk sent after the real event cannot push it
-- out, and neither can later-dated junk that a newest-first read brings before it.
local function find_room(topic, id, date, kind, author, slot, decisive)
  local info = TOPIC_INFO .. topic.name
  local member = author == our_key or topic.members:find(author, 1, true)
  local name, size = kind, STRANGER_SLOT
  if member then name, size = author .. ' ' .. slot, MEMBER_SLOT end
  if (tonumber(redis.call('HGET', info, 'slot ' .. name)) or 0) < size then
    redis.call('HINCRBY', info, 'slot ' .. name, 1)
    return true
  end
  local overflow = OVERFLOW .. topic.name .. ' ' .. name
  redis.call('ZADD', overflow, date >= topic.opened and date or '+inf', id)
  if redis.call('ZCARD', overflow) <= size then return true end
  local latest = redis.call('ZPOPMAX', overflow)[1]
  redis.call('HSET', info, 'crowded', 1)
  if member and decisive then redis.call('HSET', info, 'trimmed ' .. author, 1) end
  if latest == id then return false end
  redis.call('SREM', TOPIC .. topic.name, latest)
  release(latest)
  return true
end

local function admit(topic, id, date, kind, author, slot, flags)
  if flags == 'on-request' and not topic.known then return false end
  if topic.size < ROOMY or redis.call('SISMEMBER', TOPIC .. topic.name, id) == 1 then return true end
  if topic.known then return find_room(topic, id, date, kind, author, slot, flags == 'decisive') end
  redis.call('HSET', META, 'orphans_dropped', 1)
  return false
end

-- For an event that a read found: the start of the last complete read that would have kept it.
local function last_known_absent(topic, whole_relay_read_at, opens)
  local bound = tonumber(whole_relay_read_at)
  if not opens then
    local turned_away = topic.epoch or (not topic.known and redis.call('HEXISTS', META, 'orphans_dropped') == 1)
    if turned_away then bound = nil end
  end
  if topic.read_at and (not bound or topic.read_at > bound) then bound = topic.read_at end
  return bound and string.format('%.3f', bound) or 'null'
end

for _, row in ipairs(cjson.decode(ARGV[6])) do
  local name, slot, flags, id, record, seen, date, kind, author = unpack(row)
  local topic, opens = topic_named(name), flags == 'opens'

  if opens then
    redis.call('SADD', GAMES, topic.name)
    if adopt(topic.name) then
      redis.call('HSET', TOPIC_INFO .. topic.name, 'opened', date, 'members', author)
      topic.known, topic.opened, topic.members = true, date, author
      topic.epoch = redis.call('HGET', TOPIC_INFO .. topic.name, 'epoch')
    end
  end

  local admitted = trusted or admit(topic, id, date, kind, author, slot, flags)
  if admitted and redis.call('SADD', TOPIC .. topic.name, id) == 1 then
    if relay ~= '' then seen = last_known_absent(topic, seen, opens) end
    if redis.call('HSETNX', EVENTS, id, seen .. ',' .. record) == 1 then
      added = added + 1
    else
      redis.call('HINCRBY', SHARES, id, 1)
    end
    topic.size, topic.bytes = topic.size + 1, topic.bytes + #record
    topic.active = math.max(topic.active or least_active, math.min(date, now) + ACTIVE_S)
  end
end

local games, orphans = {}, {}
for _, topic in ipairs(order) do
  if topic.active and topic.known then
    redis.call('ZADD', ACTIVE, 'GT', topic.active, topic.name)
    local is_home = redis.call('SISMEMBER', GAMES, topic.name) == 1
    for _, game in ipairs(is_home and { topic.name } or redis.call('SMEMBERS', READERS .. topic.name)) do
      touch(game, look_at)
      games[#games + 1] = game
    end
  elseif topic.active and not trusted then
    -- Read once, in case its game is on the relay and we have missed it.
    if redis.call('ZADD', ORPHANS, 'NX', now, topic.name) == 1 then redis.call('ZADD', ACTIVE, 'GT', now, topic.name) end
    redis.call('HINCRBY', TOPIC_INFO .. topic.name, 'bytes', topic.bytes)
    redis.call('HINCRBY', META, 'orphan_bytes', topic.bytes)
    orphans[#orphans + 1] = topic.name
  end
end

while #orphans > 0
  and (redis.call('ZCARD', ORPHANS) > MAX_ORPHAN_TOPICS or tonumber(redis.call('HGET', META, 'orphan_bytes')) > MAX_ORPHAN_BYTES)
do
  local oldest = redis.call('ZRANGE', ORPHANS, 0, 0)[1]
  for _, id in ipairs(redis.call('SMEMBERS', TOPIC .. oldest)) do release(id) end
  stop_counting_as_orphan(oldest)
  redis.call('DEL', TOPIC .. oldest, TOPIC_INFO .. oldest)
  redis.call('ZREM', ACTIVE, oldest)
  redis.call('HSET', META, 'orphans_dropped', 1)
end

return { added, games, orphans }
