-- What the filing of a batch needs to know: the store's size and key, and a row for each topic that is
-- known or may have lost events.

local rows = {}
local relay = input.relay
local fields = { 'known', 'epoch', 'crowded', 'sealed', 'members', 'read ' .. relay, 'pushed ' .. relay, 'heard ' .. relay }
local function survey_topic(topic)
  local info = call('HMGET', TOPIC_INFO .. topic, unpack(fields))
  if info[1] then
    rows[topic] = {
      is_known = true, has_lost_events = info[2] ~= false, is_crowded = info[3] ~= false, is_sealed = info[4] ~= false,
      members = info[3] and info[5] or '', read_at = info[6] or nil, pushed_at = info[7] or nil,
      heard_at = info[8] or nil,
    }
  end
end

-- An event may name hundreds of games that do not exist, and one call rules out many of them.
for first = 1, #input.topics, 32 do
  local last, infos = math.min(first + 31, #input.topics), {}
  for at = first, last do infos[#infos + 1] = TOPIC_INFO .. input.topics[at] end
  if call('EXISTS', unpack(infos)) > 0 then
    for at = first, last do survey_topic(input.topics[at]) end
  end
end
for _, topic in ipairs(input.kept_if_unknown) do
  if not rows[topic] and may_have_lost_events(topic) then
    rows[topic] = { has_lost_events = true, is_opening_new = call('GETBIT', DROPPED_OPENINGS, dropped_bit(topic)) == 0 }
  end
end
local survey = { topics = rows, sheddable_games = call('ZCARD', UNTAKEN) + call('ZCARD', UNPLAYED) }
survey.is_all_in_doubt = call('HEXISTS', META, 'orphans_dropped') == 1
survey.remembered_count = call('HLEN', TURNED_AWAY)
survey.has_late_openings = call('EXISTS', LATE_OPENINGS) == 1
local meta = call('HMGET', META, 'pubkey', 'bytes', 'max_bytes', 'upgraded_bytes', 'played_bytes', 'refused_games')
for at, name in ipairs({ 'pubkey', 'used_bytes', 'max_bytes', 'upgraded_bytes', 'played_bytes', 'refused_games' }) do
  survey[name] = meta[at] or nil
end
return cjson.encode(survey)
