"""The rules of the games, as pure functions: no I/O, clock, randomness or Redis."""
