"""What the ladders and the feed keep in Redis. `workers.ratings` decides what to write.

rating_keys     the names of the Redis keys
transaction     where the work stands, and the one way to change anything
changed_games   the games that wait to be rated
stored_results  each ladder's results, and who opened each game id
ladder_copy     the two copies of each ladder
stored_feed     rulings, revision notices and the news
"""
