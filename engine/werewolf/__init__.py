"""Werewolf (ww-2): the rules that host and verifier share, and the verifier."""
