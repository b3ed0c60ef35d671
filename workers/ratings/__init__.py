"""The ladders and the feed, kept up with the verdicts. Their queries are in `workers.store.ratings`.

upkeep   the job: what is due, and how often
rating   putting games on a ladder, and taking them off
ladders  reading a ladder
feed     reading what has happened, and the news as it comes
"""

from workers.ratings.ladders import leaderboard
from workers.ratings.upkeep import catch_up, finish, is_due, is_in_a_round, rebuild

__all__ = ["catch_up", "finish", "is_due", "is_in_a_round", "leaderboard", "rebuild"]
