"""The queries of the ladders and the feed. `workers.ratings` keeps them up with the verdicts.

results    the games on each ladder in their order, and what each did to its holders' standings
standings  where each player stands now, its ranks, and whom it has met
anchors    the keys with fixed ratings, and the resident bots among them
feed       rulings, notices of revisions, and the news

A *holder* is a player or a group of games, on one ladder. Rows name it by a short hash.
"""
