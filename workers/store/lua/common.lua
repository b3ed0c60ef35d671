-- Put before every script, after the constants of redis_keys.py and limits.py.
-- A script gets its one argument as `input`. Python decides what to keep; the scripts only apply that.

local input = cmsgpack.unpack(ARGV[1])
local call = redis.call

local function whole(number) return string.format('%.0f', number) end

-- The store's own account of its size. It is written once, when the script ends.
local charged = 0
local function charge(bytes) charged = charged + bytes end
local function text_bytes(length) return math.floor(length * TEXT_FACTOR) + EVENT_BYTES end

local function words(text)
  local found = {}
  for word in (text or ''):gmatch('%S+') do found[#found + 1] = word end
  return found
end

local function has_word(text, word) return (' ' .. text .. ' '):find(' ' .. word .. ' ', 1, true) ~= nil end

local function post(list, message)
  call('LPUSH', list, message)
  call('LTRIM', list, 0, MAX_MESSAGES - 1)
end

local function request_read(topic, now)
  call('ZADD', ACTIVE, 'GT', now, topic)
  post(READ_REQUESTS, cjson.encode({ topic = topic, after = now, urgent = false }))
end

-- Has a game judged again. A heavy one rests first, so that a trickle of junk cannot keep a worker busy.
local function touch(game, judge_at)
  call('HINCRBY', GAME .. game, 'version', 1)
  local rest_until = tonumber(call('HGET', GAME .. game, 'rest_until')) or 0
  call('ZADD', JUDGE_AT, 'LT', math.max(judge_at, rest_until), game)
end

local function unschedule_ruling(due_as)
  for _, order in ipairs({ DUE, DUE_WATCHED, DUE_WAITING }) do call('ZREM', order, due_as) end
end

local function forget_ruling(due_as)
  unschedule_ruling(due_as)
  call('SREM', WITHHELD, due_as)
end

local function readers_of(topic)
  if call('SISMEMBER', GAMES, topic) == 1 then return { topic } end
  return call('SMEMBERS', READERS .. topic)
end

-- Events of this topic were dropped that may now matter, so no earlier read of it proves anything.
local function void_reads(topic)
  local info = TOPIC_INFO .. topic
  call('HINCRBY', info, 'epoch', 1)
  for _, field in ipairs(call('HKEYS', info)) do
    if field:find('^read ') or field:find('^pushed ') or field:find('^heard ') then call('HDEL', info, field) end
  end
end

-- A new member's events may have been dropped as a stranger's, so they must be read again. Earlier reads
-- still show that each relay delivered the other strangers' events, and `heard` keeps that much of them.
local function void_reads_for_member(topic, pushes_are_kept)
  local info = TOPIC_INFO .. topic
  call('HINCRBY', info, 'epoch', 1)
  for _, field in ipairs(call('HKEYS', info)) do
    local proof, relay = field:match('^(%a+) (.+)')
    if proof == 'read' or (proof == 'pushed' and not pushes_are_kept) then
      local at, heard_at = unpack(call('HMGET', info, field, 'heard ' .. relay))
      if tonumber(at) > (tonumber(heard_at) or 0) then call('HSET', info, 'heard ' .. relay, at) end
      call('HDEL', info, field)
    end
  end
end

local function dropped_bit(topic) return tonumber(redis.sha1hex(topic):sub(1, DROPPED_HEX_DIGITS), 16) end

-- The flag stands for all topics. Format 1 had nothing else, and we set it once the bitmap is filling up.
local function may_have_lost_events(topic)
  return call('GETBIT', DROPPED, dropped_bit(topic)) == 1 or call('HEXISTS', META, 'orphans_dropped') == 1
end

local function create_topic(topic)
  if call('HSETNX', TOPIC_INFO .. topic, 'received', 0) == 1 then charge(TOPIC_BYTES) end
end

-- A game now reads this topic. Returns whether that is news.
local function adopt(topic)
  if call('HSETNX', TOPIC_INFO .. topic, 'known', 1) == 0 then return false end
  create_topic(topic)
  call('ZREM', ORPHANS, topic)
  if may_have_lost_events(topic) then void_reads(topic) end
  return true
end

-- A game reads a topic beside its home, which is then kept for as long as any such game is.
local function use_topic(game, topic, now)
  local used = call('HGET', GAME .. game, 'topics') or ''
  if has_word(used, topic) then return end
  call('HSET', GAME .. game, 'topics', used .. ' ' .. topic)
  call('HINCRBY', TOPIC_INFO .. topic, 'users', 1)
  call('HSETNX', TOPIC_INFO .. topic, 'first_user', game)
  if adopt(topic) then request_read(topic, now) end
end

local function set_members(topic, members, now)
  local info = call('HMGET', TOPIC_INFO .. topic, 'members', 'crowded')
  local before, after = info[1] or '', table.concat(members, ' ')
  if before == after then return end
  call('HSET', TOPIC_INFO .. topic, 'members', after)
  for _, member in ipairs(info[2] and members or {}) do
    if not has_word(before, member) then
      -- Before the first sort, only narrow reads can have missed them: all that was pushed is still here.
      void_reads_for_member(topic, call('HEXISTS', TOPIC_INFO .. topic, 'sorts') == 0)
      request_read(topic, now)
      return
    end
  end
end
