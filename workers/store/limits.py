"""The store's bounds and periods. The Lua scripts get these as constants."""

ROOMY = 1000
"""A topic takes this many events from anyone. After that it is *crowded*, and slots apply."""
MEMBER_SLOT = 8
"""For each member and slot, a crowded topic takes this many as they come, and the earliest as many more."""
STRANGER_SLOT = 100
"""The same for each kind, from all other keys together."""
MAX_MEMBERS = 500
MAX_READERS = 64
"""Games that a shared topic wakes. Further ones still read it whenever their home topic changes."""

MAX_ORPHAN_TOPICS = 2000
MAX_ORPHAN_BYTES = 16 * 1024 * 1024

ACTIVE_S = 3 * 86_400
"""How long after its last event a game is still read again."""
JOB_LEASE_S = 15
"""A game that was queued and not judged is queued again after this long."""
MAX_TRIES = 5
SET_ASIDE_S = 3600
MAX_MESSAGES = 10_000
