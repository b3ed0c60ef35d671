"""Nostr's encodings and authorisation, which are no part of any game."""
