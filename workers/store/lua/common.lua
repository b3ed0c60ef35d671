-- Put before every script, after the constants of keys.py and limits.py.

local function post(list, message)
  redis.call('LPUSH', list, message)
  redis.call('LTRIM', list, 0, MAX_MESSAGES - 1)
end

local function want(topic, now)
  post(WANTS, cjson.encode({ topic = topic, after = tonumber(now), urgent = false }))
end

-- Events of this topic were turned away that may now matter, so no earlier read of it proves anything.
local function void_reads(topic)
  local info = TOPIC_INFO .. topic
  redis.call('HINCRBY', info, 'epoch', 1)
  for _, field in ipairs(redis.call('HKEYS', info)) do
    if field:sub(1, 5) == 'read ' then redis.call('HDEL', info, field) end
  end
end

local function stop_counting_as_orphan(topic)
  if redis.call('ZREM', ORPHANS, topic) == 0 then return end
  local bytes = redis.call('HGET', TOPIC_INFO .. topic, 'bytes')
  redis.call('HINCRBY', META, 'orphan_bytes', '-' .. bytes)
  redis.call('HDEL', TOPIC_INFO .. topic, 'bytes')
end

-- A game now reads this topic. Returns whether that is news.
local function adopt(topic)
  if redis.call('HSETNX', TOPIC_INFO .. topic, 'known', 1) == 0 then return false end
  stop_counting_as_orphan(topic)
  if redis.call('HEXISTS', META, 'orphans_dropped') == 1 then void_reads(topic) end
  return true
end

local function touch(game, look_at)
  redis.call('HINCRBY', GAME .. game, 'version', 1)
  redis.call('ZADD', LOOKS, 'LT', look_at, game)
end
