"""The ladders and the feed, kept up with the verdicts. Their Redis side is `workers.store.ratings`.

upkeep      the job: its rounds, and what it does about faults and backdated results
collecting  changed verdicts become results and rulings
levelling   results go on the working copy of a ladder, which then becomes the shown one
ladders     reading a ladder
feed        reading what has happened, and the news as it comes
"""

from workers.ratings.ladders import leaderboard
from workers.ratings.upkeep import catch_up, finish, rebuild

__all__ = ["catch_up", "finish", "leaderboard", "rebuild"]
