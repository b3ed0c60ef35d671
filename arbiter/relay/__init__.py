"""Talking to Nostr relays: one connection, complete reads, the watcher and the publisher."""
