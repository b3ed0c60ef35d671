-- Indexes the names in profiles that the store holds already.
-- include searching

for topic, given in pairs(input.names) do
  if call('EXISTS', TOPIC_INFO .. topic) == 1 then set_name(topic, 'profile_name', given.name, given.date, given.id) end
end
