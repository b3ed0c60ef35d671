from engine.gomoku.pipeline import match_ref
from tests.support.matches import BLACK_WINS, START, Match
from tests.support.stores import append, fill, junk
from tests.workers.ratings.helpers import league, put, settle
from workers.queue import Queues
from workers.ratings import upkeep
from workers.store import judging


def test_one_urgent_job_waits_for_a_match_however_many_results_come_and_none_for_a_heavy_one(store, bus):
    match, heavy, queues = Match(BLACK_WINS), Match(BLACK_WINS), Queues(store, bus)
    fill(store, [*match.events, *heavy.events, *junk(heavy, judging.HEAVY_EVENTS)], START)
    for _ in range(20):
        queues.judge_at_once(append(store, junk(match, 1) + junk(heavy, 1), START).games, START)
    assert [job.args for job in queues.disputes.jobs] == [[[match_ref(match.id)]]]

    queues.note_job_begun([match_ref(match.id)])
    queues.judge_at_once([match_ref(match.id)], START)
    assert queues.disputes.count == 2


def rating_jobs(queues, seconds):
    """While judging never pauses, and the workers keep up."""
    count = 0
    for second in seconds:
        queues.busy_at = START + second
        queues.sweep(START + second)
        count += queues.games.count
        queues.games.empty()
    return count


def test_ratings_give_way_to_judging_but_hurry_through_a_round_for_which_new_results_wait(store, bus):
    games, queues = league(100), Queues(store, bus)
    settle(store, *games[1:])
    put(store, games[0])
    assert rating_jobs(queues, range(10)) == 1
    upkeep.step(store, START)
    assert rating_jobs(queues, range(10, 20)) == 5
