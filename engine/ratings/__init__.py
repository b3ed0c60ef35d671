"""Ratings, as a pure function of the verdicts (F1 to F5). They are for fun and never affect credit."""
