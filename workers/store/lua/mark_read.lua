-- Records a complete read, unless events were turned away meanwhile that have since come to matter.
-- ARGV: relay, when the read began, then each topic and its epoch at that time.

for at = 3, #ARGV, 2 do
  local topic = ARGV[at]
  local info = redis.call('HMGET', TOPIC_INFO .. topic, 'known', 'epoch', 'read ' .. ARGV[1])
  if info[1] and (info[2] or '0') == ARGV[at + 1] and (tonumber(info[3]) or 0) < tonumber(ARGV[2]) then
    redis.call('HSET', TOPIC_INFO .. topic, 'read ' .. ARGV[1], ARGV[2])
    if redis.call('HEXISTS', GAME .. topic, 'due_as') == 1 then post(BELL, topic) end
  end
end
