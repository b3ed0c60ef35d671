-- A topic has too many events to be read whole. It may have been shed since that was found.

if call('HEXISTS', TOPIC_INFO .. input.topic, 'known') == 1 then call('HSET', TOPIC_INFO .. input.topic, 'crowded', 1) end
