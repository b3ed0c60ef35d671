"""Reading the relays into the store, and keeping proof of what has been read.

watcher   one session at a time for each relay, with backoff
session   the live subscription, and the probes that show it to be alive
catch_up  a relay's history, and every few minutes what is new
topics    reads of single games, which run ahead of all that
intake    the door: each event is verified once, and stored
"""
