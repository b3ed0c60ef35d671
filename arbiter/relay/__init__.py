"""Talking to Nostr relays: one connection, complete reads, and several relays as one."""
