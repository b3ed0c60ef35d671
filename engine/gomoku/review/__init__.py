"""Where a game was won and lost, with a proof of every win.

proof     what a proof is, and its checker
findings  what a review holds, and how it is put in words
threats   the compiled search
wins      a position's forced win, from that search
reviewer  a game's review, from the wins in its positions

The first two do not load numba.
"""
