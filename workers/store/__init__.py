"""The store: the record and all that is derived from it, in SQL. Every query is in this package.

schema, database  the tables; connections and transactions; `prepared` makes SQLite's statements quick
store             opening it, whose it is, and the settings that all processes share
archive           appending events, and getting them out
selecting         the events that a judge needs
topics            which topics are known, and which games read them
coverage          how far each relay has been read
judging           which games are to be judged, and storing their verdicts
verdicts, lists   reading those
reviews           the reviews of Gomoku matches that have been asked for
inboxes           what is due from each player
ruling_schedule   the rulings that are due; `outbox` has what we signed, and `races` who was first
relay_answers     which relays refuse or swallow our rulings, and the work that they demand
search_index      players' names, and the ids and keys that pages show in short
hidden            the keys whose words the operator has hidden
room              the budget on disk, shedding and pruning
ratings           the ladders and the feed
copying           backups
"""

from workers.store.database import StoreError, StoreLost, sqlite_url
from workers.store.schema import FORMAT_VERSION
from workers.store.store import Policy, Store, open_store

__all__ = ["FORMAT_VERSION", "Policy", "Store", "StoreError", "StoreLost", "open_store", "sqlite_url"]
