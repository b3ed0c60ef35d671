"""The ladders and the feed, kept up with the verdicts.

state    where the work stands, and the one way to change anything
intake   changed verdicts become results and rulings
replay   results go on the hidden copy of a ladder, which then becomes the shown one
upkeep   the job that takes those steps
ladders  reading a ladder
feed     reading what has happened, and the news as it comes
"""

from workers.ratings.ladders import leaderboard
from workers.ratings.upkeep import catch_up, rebuild

__all__ = ["catch_up", "leaderboard", "rebuild"]
