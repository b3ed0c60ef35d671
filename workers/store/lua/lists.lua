-- Putting a game in its lists, and taking it out. For the scripts that include it.

-- A quota is an owner's list, then the shared lists in which the owner's newest few games stand.
local function apply_quota(quota)
  local names = words(quota)
  if #names == 0 then return end
  for place, entry in ipairs(call('ZREVRANGE', LIST .. names[1], 0, LISTED_AN_OWNER)) do
    for at = 2, #names do
      if place <= LISTED_AN_OWNER then call('ZADD', LIST .. names[at], 0, entry) else call('ZREM', LIST .. names[at], entry) end
    end
  end
end

local function relist(game, lists, quota, listed_as)
  local old = call('HMGET', GAME .. game, 'lists', 'quota', 'listed_as')
  local old_lists, old_quota = old[1] or '', old[2] or ''
  if lists == old_lists and quota == old_quota and listed_as == old[3] then return end
  for _, name in ipairs(words(old_lists .. ' ' .. old_quota)) do call('ZREM', LIST .. name, old[3]) end
  for _, name in ipairs(words(lists)) do call('ZADD', LIST .. name, 0, listed_as) end
  apply_quota(old_quota)
  apply_quota(quota)
  call('HSET', GAME .. game, 'lists', lists, 'quota', quota, 'listed_as', listed_as)
end
