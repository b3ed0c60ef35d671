-- Keeping the search index, which search_index.py explains. For the scripts that include it.

-- A profile's name stands before one that was given in a game.
local function name_entries(topic)
  local names = call('HMGET', TOPIC_INFO .. topic, 'profile_name', 'game_name')
  local name = names[1] ~= '' and names[1] or names[2] or ''
  local letters, entries = {}, {}
  for letter in name:gmatch('[^\128-\191][\128-\191]*') do letters[#letters + 1] = letter end
  for first = 1, #letters do
    entries[first] = table.concat(letters, '', first, math.min(first + NAME_PART_LENGTH - 1, #letters)) .. '\t' .. topic
  end
  return entries
end

local function unindex_name(topic)
  local entries = name_entries(topic)
  if #entries > 0 then charge(-NAME_PART_BYTES * call('ZREM', NAMES, unpack(entries))) end
end

local function index_name(topic)
  local arguments = {}
  for at, entry in ipairs(name_entries(topic)) do arguments[2 * at - 1], arguments[2 * at] = 0, entry end
  if #arguments > 0 then charge(NAME_PART_BYTES * call('ZADD', NAMES, unpack(arguments))) end
end

-- `field` says where the name comes from. Of those from one source, the latest stands, and then the lowest `id`.
local function set_name(topic, field, name, date, id)
  local info = TOPIC_INFO .. topic
  local old = call('HMGET', info, field, field .. '_date', field .. '_id')
  local old_date = tonumber(old[2]) or -1
  if date > old_date or (date == old_date and id <= old[3]) then
    if name ~= old[1] then unindex_name(topic) end
    call('HSET', info, field, name, field .. '_date', whole(date), field .. '_id', id)
  end
  index_name(topic) -- Also if nothing has changed, as a rebuild starts with an empty index.
end

-- Replaces the terms by which a game is found.
local function set_shown(game, terms)
  local before, after = call('HGET', GAME .. game, 'shown') or '', table.concat(terms, ' ')
  if before == after then return end
  local is_new = {}
  for _, term in ipairs(terms) do is_new[term] = true end
  for _, term in ipairs(words(before)) do
    if is_new[term] then is_new[term] = nil else call('ZREM', SHOWN, term .. ' ' .. game) end
  end
  for _, term in ipairs(terms) do
    if is_new[term] then call('ZADD', SHOWN, 0, term .. ' ' .. game) end
  end
  call('HSET', GAME .. game, 'shown', after)
end
