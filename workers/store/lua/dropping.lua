-- Taking events and topics out of the store. For the scripts that include it, after `searching`.

local function drop_body(id)
  local length = call('HSTRLEN', BODIES, id)
  if length == 0 then return end
  call('HDEL', BODIES, id)
  call('ZREM', PADDED, id)
  charge(-text_bytes(length))
end

-- One topic lets go of an event, which stays for as long as another holds it.
local function release(id)
  charge(-FILING_BYTES)
  local shares = tonumber(call('HGET', SHARES, id))
  if shares == 1 then call('HDEL', SHARES, id) elseif shares then call('HINCRBY', SHARES, id, -1) end
  if shares then return end
  charge(-text_bytes(call('HSTRLEN', EVENTS, id)))
  call('HDEL', EVENTS, id)
  drop_body(id)
end

local function drop_topic(topic)
  local ids = call('SMEMBERS', TOPIC .. topic)
  for _, id in ipairs(ids) do release(id) end
  unindex_name(topic)
  if call('DEL', TOPIC_INFO .. topic) == 1 then charge(-TOPIC_BYTES) end
  call('DEL', TOPIC .. topic, READERS .. topic)
  call('HDEL', LOSSES, topic)
  call('SREM', LOST_FOR_GOOD, topic)
  for _, index in ipairs({ ACTIVE, ORPHANS, UNSORTED, UNTAKEN, UNPLAYED }) do call('ZREM', index, topic) end
  if #ids > 0 then call('SETBIT', DROPPED, dropped_bit(topic), 1) end
end
