-- Records what a relay has shown of some topics, unless a topic's epoch has risen since that began.

local field = input.proof .. ' ' .. input.relay
for topic, epoch in pairs(input.epochs) do
  local info = call('HMGET', TOPIC_INFO .. topic, 'known', 'epoch', field)
  if info[1] and (tonumber(info[2]) or 0) == epoch and (tonumber(info[3]) or 0) < tonumber(input.at) then
    call('HSET', TOPIC_INFO .. topic, field, input.at)
    if call('HEXISTS', GAME .. topic, 'due_as') == 1 then post(WAKE_UPS, topic) end
  end
end
