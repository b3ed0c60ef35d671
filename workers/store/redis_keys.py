"""Every Redis key of the store but the ratings'. The Lua scripts get these names as constants.

A name that ends in a colon is a prefix. *Kept* keys are the record; the rest can be remade from them.
"""

# Kept.
META = "arbiter:meta"
"""Hash: the format version, our pubkeys, the settings that all processes share, and the bytes in use."""
EVENTS = "arbiter:events"
"""Hash: event id to its record, as `records` writes it."""
BODIES = "arbiter:bodies"
"""Hash: an abridged event's id to the event as it was signed."""
LOSSES = "arbiter:losses"
"""Hash: topic to what is remembered of its dropped events that could count."""
SIGNED = "arbiter:signed:"
"""Hash for each match: the rulings that we have signed, with each relay's answer."""
RELAYS = "arbiter:relays"
"""Hash: URL to how far that relay has been read."""

# Filing.
TOPIC = "arbiter:topic:"
"""Set for each topic: event ids."""
TOPIC_INFO = "arbiter:topic-info:"
"""Hash for each topic: the fields of `topics.TopicInfo`, and when to sort it next."""
READERS = "arbiter:readers:"
"""Set for each topic that is not a game's home: the games that its events wake."""
SHARES = "arbiter:shares"
"""Hash: event id to the number of further topics that hold it."""
DROPPED = "arbiter:dropped"
"""Bitmap, by the hash of a topic: an event may have been dropped while no game read the topic."""
ACTIVE = "arbiter:active"
"""Sorted set: topics, by the time until which they are read again."""

# What may be shed, in the order of shedding. In each sorted set, the lowest score goes first.
ORPHANS = "arbiter:shed:orphans"
"""Topics that belong to no known game, by when they appeared."""
UNSORTED = "arbiter:shed:unsorted"
"""Topics that may hold junk, by minus its bytes."""
UNTAKEN = "arbiter:shed:untaken"
"""Games not known to be played, by their date less a second for each byte of their opening's padding."""
PADDED = "arbiter:shed:padded"
"""Ids of events with a large body, by minus its bytes."""
UNPLAYED = "arbiter:shed:unplayed"
"""Games that somebody joined and nobody played, by when that was found."""

# Judging.
GAMES = "arbiter:games"
"""Set: every `game_ref`."""
GAME = "arbiter:game:"
"""Hash for each game: its version, its verdict, and what the pipeline derived from that."""
JUDGE_AT = "arbiter:judge-at"
"""Sorted set: games, by when to judge them next."""
SET_ASIDE = "arbiter:set-aside"
"""Hash: game to the error with which its job keeps failing."""
LIST = "arbiter:list:"
"""Sorted set for each list: `<time> <game_ref>`, in lexical order."""
CHANGED = "arbiter:changed"
"""Set: games whose verdict has changed since the ratings and the feed last took them in."""

# Ruling.
DUE = "arbiter:due"
"""Sorted set: `<game_ref> <disputer>`, by when the ruling is due."""
UNSENT = "arbiter:unsent"
"""Set: `<game_ref> <decision>` for each signed ruling that some relay has still to answer."""
RACES = "arbiter:races:"
"""Sets `won` and `lost`: matches settled by our ruling, and by another arbiter's."""
RELAY_ANSWERS = "arbiter:relay-answers"
"""Hash: URL to how that relay treats what we publish."""
NOTICES = "arbiter:notices"
"""Hash: name to the last profile or leaderboard that we signed, and the relays that have it."""

# Between processes.
READ_REQUESTS = "arbiter:read-requests"
"""List: topics for the watcher to read."""
WAKE_UPS = "arbiter:wake-ups"
"""List: games that the publisher should examine."""
LOCK = "arbiter:lock:"
"""One for each role that runs once."""
