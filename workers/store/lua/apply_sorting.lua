-- Applies a sort, unless the topic has been sorted or shed since it was loaded.
-- include searching
-- include dropping

local topic, info = input.topic, TOPIC_INFO .. input.topic
local state = call('HMGET', info, 'known', 'sorts', 'received')
if not state[1] or (tonumber(state[2]) or 0) ~= input.sorts then return end
call('HINCRBY', info, 'sorts', 1)
call('HSET', info, 'sort_at', whole(input.sort_at))
if input.is_thorough then call('ZREM', UNSORTED, topic) end

if input.members then
  set_members(topic, input.members, input.now)
elseif (call('HGET', info, 'members') or '') ~= input.members_as_loaded and #input.dropped > 0 then
  -- Somebody became a member during the sort, which still took them for a stranger.
  void_reads_for_member(topic)
  request_read(topic, input.now)
end

for _, id in ipairs(input.dropped) do
  if call('SREM', TOPIC .. topic, id) == 1 then release(id) end
end
for _, id in ipairs(input.bodies_dropped) do
  if call('HEXISTS', SHARES, id) == 0 then drop_body(id) end
end
if input.losses then call('HSET', LOSSES, topic, input.losses) end
if input.is_sealed then call('HSET', info, 'sealed', 1) end
if #input.dropped > 0 then
  call('HSET', info, 'crowded', 1)
  for _, game in ipairs(readers_of(topic)) do touch(game, input.now + JUNK_WAIT_S) end
end
