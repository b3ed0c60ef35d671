"""Every Redis key of the store. The Lua scripts get these names as constants.

A name that ends in a colon is a prefix. *Kept* keys are the record; the rest can be remade from them.
"""

# Kept.
META = "arbiter:meta"
"""Hash: the format version, our pubkey, and the settings that all processes must share."""
EVENTS = "arbiter:events"
"""Hash: event id to `seen` and the event's other fields."""
SIGNED = "arbiter:signed:"
"""Hash for each match: the rulings that we have signed, with each relay's answer."""
RELAYS = "arbiter:relays"
"""Hash: URL to how far that relay has been read."""

# Filing.
TOPIC = "arbiter:topic:"
"""Set for each topic: event ids."""
TOPIC_INFO = "arbiter:topic-info:"
"""Hash for each topic: whether a game reads it, its members, its quotas, and when each relay was read."""
READERS = "arbiter:readers:"
"""Set for each topic that is not a game's home: the games that read it."""
OVERFLOW = "arbiter:overflow:"
"""Sorted set for each full slot of a crowded topic: its earliest latecomers, by date."""
SHARES = "arbiter:shares"
"""Hash: event id to the number of further topics that hold it."""
ORPHANS = "arbiter:orphans"
"""Sorted set: topics that belong to no known game, by when they appeared."""
ACTIVE = "arbiter:active"
"""Sorted set: topics, by the time until which they are read again."""

# Judging.
GAMES = "arbiter:games"
"""Set: every game's key."""
GAME = "arbiter:game:"
"""Hash for each game: its version, its verdict, and what the pipeline derived from that."""
LOOKS = "arbiter:looks"
"""Sorted set: games, by when to judge them next."""
SET_ASIDE = "arbiter:set-aside"
"""Hash: game to the error with which its job keeps failing."""
LIST = "arbiter:list:"
"""Sorted set for each list: `<time> <game key>`, in lexical order."""
CHANGED = "arbiter:changed"
"""Set: games whose verdict has changed since the ratings and the feed last looked."""

# Ruling.
DUE = "arbiter:due"
"""Sorted set: `<game key> <disputer>`, by when the ruling is due."""
UNSENT = "arbiter:unsent"
"""Set: `<game key> <decision>` for each signed ruling that some relay has still to answer."""
RACES = "arbiter:races:"
"""Sets `won` and `lost`: matches settled by our ruling, and by another arbiter's."""
NOTICES = "arbiter:notices"
"""Hash: name to the last profile or leaderboard that we signed, and the relays that have it."""

# Between processes.
WANTS = "arbiter:wants"
"""List: topics for the watcher to read."""
BELL = "arbiter:bell"
"""List: games that the publisher should look at."""
LOCK = "arbiter:lock:"
"""One for each role that runs once."""
