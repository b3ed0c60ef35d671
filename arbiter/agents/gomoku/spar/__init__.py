"""Two players against each other on this machine, with no relay or keys.

games     the referee, and the tables at which games are played at once
hosting   a function or a house level in a process of its own
openings  balanced positions to start from
scoring   the Elo difference, its interval and the sequential test
"""
