import json
import subprocess
import sys
import time

import pytest
from rq import Worker

from engine.gomoku.pipeline import match_ref
from tests.support.matches import START, Match
from tests.support.positions import BLUNDERS
from tests.support.service import ARBITER, is_running
from tests.support.stores import append, fill
from tests.support.waiting import eventually
from workers import reviews as jobs
from workers.bus import Bus
from workers.queue import Queues
from workers.store import reviews, verdicts

NOW = START + 3600
pytestmark = pytest.mark.usefixtures("compiled_search")


def test_a_review_is_stored_for_the_game_that_was_reviewed(store):
    match = Match(BLUNDERS[:8])
    fill(store, match.events, NOW)
    jobs.make(store, match_ref(match.id))
    assert reviews.json_of(store, match.verdict()) is None, "it has no outcome yet"

    match.resign(match.white)
    fill(store, match.events, NOW)
    jobs.make(store, match_ref(match.id))
    resigned = match.verdict()
    assert json.loads(reviews.json_of(store, resigned))["forced_win"]["ply"] == 7
    assert [each.name for each in reviews.findings_of(store, resigned)] == ["6-allowed-win", "7-forced-win"]

    match.result(match.black, "draw", "agreed"), match.result(match.white, "draw", "agreed")
    fill(store, match.events, NOW)
    assert reviews.json_of(store, match.verdict()) is None
    jobs.make(store, match_ref(match.id))
    assert json.loads(reviews.json_of(store, match.verdict()))["forced_win"] is None
    assert reviews.json_of(store, resigned) is None


def test_the_latest_request_goes_first_and_the_oldest_are_dropped(store, bus):
    queue = Queues(store, bus).reviews
    for name in "abcabcd":
        jobs.ask(queue, name, most_waiting=3)
    assert [job.args[0] for job in queue.jobs] == ["d", "c", "b"]
    assert len(bus.redis.keys("rq:job:*")) == 3


def test_a_request_without_redis_is_only_lost(store, bus, tmp_path):
    jobs.ask(Queues(store, Bus(f"unix://{tmp_path}/none")).reviews, "a")
    queue = Queues(store, bus).reviews
    jobs.ask(queue, "a")
    assert queue.count == 1


async def test_a_worker_judges_while_its_reviewer_is_busy_and_takes_it_along_when_killed(store, bus):
    queues = Queues(store, bus)
    reviewed, judged = (Match(BLUNDERS, time.time() - 1000, name=name) for name in "ab")
    fill(store, reviewed.events, time.time())
    jobs.ask(queues.reviews, match_ref(reviewed.id))
    endless = queues.reviews.enqueue_call("time.sleep", (3600,))

    with subprocess.Popen([*ARBITER, "worker", "--redis", bus.url, "--database", store.url]) as worker:
        try:
            await eventually(lambda: endless.get_status() == "started", 120)
            assert reviews.json_of(store, reviewed.verdict())

            append(store, judged.events, time.time())
            queues.sweep(time.time())
            await eventually(lambda: verdicts.get(store, match_ref(judged.id)))
            (reviewer,) = Worker.all(queue=queues.reviews)
        finally:
            worker.kill()
    assert reviewer.pid != worker.pid
    await eventually(lambda: not is_running(reviewer.pid))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a priority is the whole process's")
def test_loading_and_searching_give_way_and_the_write_that_a_ruling_may_wait_for_does_not(store):
    match = Match(BLUNDERS)
    fill(store, match.events, NOW)
    script = f"""
import json, os, sys, threading
from workers import reviews, store
niceness = {{"usual": os.nice(0)}}
def note(frame, event, _):
    if frame.f_globals.get("__name__") == "numba" or frame.f_code.co_name in ("pack", "put"):
        niceness[frame.f_code.co_name] = os.nice(0)
sys.settrace(note), threading.settrace(note)
reviews.make(store.Store({store.url!r}), {match_ref(match.id)!r})
print(json.dumps(niceness))
"""
    niceness = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    usual = niceness.pop("usual")
    assert (niceness["<module>"], niceness["pack"], niceness["put"]) == (min(usual + 10, 19), 19, usual)
