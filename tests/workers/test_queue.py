from engine.gomoku.pipeline import match_ref
from tests.support.matches import BLACK_WINS, START, Match
from tests.support.stores import append, fill, junk
from workers.queue import Queues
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
