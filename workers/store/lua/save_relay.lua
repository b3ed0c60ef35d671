-- Saves a relay's state, unless another watcher has taken over or the store has been emptied.

if input.watch_id and call('HGET', META, 'watch_id') ~= input.watch_id then return 0 end
call('HSET', RELAYS, input.relay, input.state)
return 1
