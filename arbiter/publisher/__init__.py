"""Signing rulings and getting them to the relays. This is the only process that holds the secret key.

publisher     the loop that gives each free slot to what needs it most
ruling_queue  which due ruling is next
case          a match, judged afresh from everything stored
heavy_matches the share of the slots for matches that are judged in a thread
readiness     whether the record is complete enough to rule
relay_waits   which relays a ruling waits for, and when one has stalled
preparation   mining ahead for a ruling that is due at a known second
ties          mining for longer, where a rival has ruled or is known to mine
miner         proof of work, on the loop or in a helper process
deliveries    signed rulings, until every relay is seen to have them
relay_sender  one relay's connection and its 3 s spacing
relay_memory  each relay's refusals, swallowing and demand for work
reporting     lines in the log for races, and for relays that are left out
notices       the profile and the leaderboards, in slots that no ruling needs
own_profile   our profile, merged with the one on the relays
"""
