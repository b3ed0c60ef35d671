"""Talking to Nostr relays.

urls, socket   checking a relay's address, and dialling it
connection     requests, subscriptions, publishing and signing in, on one socket
subscription   one request, and what has come in answer
paging         reading all that matches a filter, a page at a time
pacing         the time between two publishes
pool, pooled   several relays as one, for players, hosts and commands
crowded        reading a game that is buried in junk
witness        when an event reached a relay, for the watcher and the players alike
local          a relay on loopback, which keeps its events in `local_events`
"""
