"""The store's bounds and periods. The Lua scripts get these as constants."""

ABRIDGE_OVER_BYTES = 1024
PADDED_BYTES = 8 * 1024
"""A body this large is no part of an ordinary game, and may be shed."""
SORT_EVERY_BYTES = 256 * 1024
"""A topic is sorted when it has grown by this much, or by a quarter if that is more."""
MAX_ORPHAN_TOPICS = 2000
MAX_TURNED_AWAY = 50_000
"""Events whose `seen` a full store remembers. They take about 7 MB, outside the budget."""
MAX_LATE_OPENINGS = 10_000
"""Shed openings whose `seen` is remembered, also outside the budget. Past that, we start afresh."""
DROPPED_HEX_DIGITS = 5
"""Of a topic's hash. They number the 2**20 bits that remember which topics lost an event."""
MAX_DROPPED_MARKS = 100_000
"""Past this many, marking costs more than it tells, and every new game is taken to have lost events."""

MAX_MEMBERS, MAX_FAVOURED_MEMBERS = 200, 2000
MAX_READERS = 64
"""Games that a shared topic wakes. Further ones still read it whenever their home topic changes."""
LISTED_AN_OWNER = 20
"""Of one key's games that nobody has joined, so many stand in the lists that everybody shares."""

NAME_PART_LENGTH = 12
"""Letters of a name in one entry of the search index."""
SHOWN_ID_DIGITS = 16
LOOKUP_S = 3600
"""How long the profiles of an unplayed game's players are read again. Such games cost nothing to open."""

HEAVY_EVENTS = 1500
"""A game with more events is judged alone, never on the queue for disputes, and with rests between."""
HEAVY_REST_S = 3
JUNK_WAIT_S = 3
"""How long the judging of a crowded game waits after strangers' events, or after a sort."""
EVENTS_A_JOB = 5000

# What Redis needs beside the text that we give it, measured on Redis 7.
TEXT_FACTOR = 1.1
EVENT_BYTES, FILING_BYTES, TOPIC_BYTES = 120, 110, 900
GAME_BYTES, LISTING_BYTES, RATING_BYTES = 1400, 700, 4600
FIRST_VERDICT_BYTES = 4000
INBOX_ENTRY_BYTES = 1700
NAME_PART_BYTES, SHOWN_BYTES, MEETING_BYTES = 200, 300, 160

ACTIVE_S = 3 * 86_400
"""How long after its last event a game is still read again."""
JOB_LEASE_S = 15
"""A game that was queued and not judged is queued again after this long."""
MAX_TRIES = 5
SET_ASIDE_S = 3600
MAX_MESSAGES = 10_000
