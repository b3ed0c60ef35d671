"""The Redis store. Every Redis call, key name and script is in this package, behind typed functions.

connection       the private client, and what the store says about itself
archive          events in and out; `filing_plan` says where each goes, and `records` how it is written
budget, shedding how much the store may hold, and taking things out
coverage         how far each relay has been read; `relay_problems` says what is wrong with one
judging          which games are to be judged, and storing their verdicts; `verdicts` reads them
inboxes          what is due from each player
ruling_schedule  the rulings that are due; `outbox` has those that we signed, and `races` who was first
relay_answers    which relays refuse or swallow our rulings, and the work that they demand
own_keys         the key that the store belongs to, and its former keys
search_index     players' names, and the ids and keys that pages show in short
hidden           the keys whose words the operator has hidden
messages, locks  what passes between processes
migration        taking over the store of an earlier release
ratings          the ladders and the feed
"""

from workers.store.connection import FORMAT_VERSION, Policy, Store, StoreError, StoreLost, Unreachable
from workers.store.migration import open_store

__all__ = ["FORMAT_VERSION", "Policy", "Store", "StoreError", "StoreLost", "Unreachable", "open_store"]
