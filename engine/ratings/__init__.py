"""Ratings, as a pure function of the verdicts (F1 to F6). They are for fun and never affect credit.

This package names no game type. Each one says what is rated, and how, in its own `rating` module.
"""
