"""What the status says of the store and Redis. Its words on relays and rulings are tested with its page."""

from engine.game import DetectorsDiffer
from engine.gomoku.pipeline import match_ref
from tests.support.matches import BLACK_WINS, START, Match
from tests.support.stores import fill
from workers import health
from workers.bus import Bus
from workers.queue import Queues
from workers.store import judging, room


def failing(state):
    return [problem.what for problem in state.problems if problem.level == "failing"]


def test_without_redis_it_still_answers_and_says_that_nothing_runs(store):
    fill(store, Match(BLACK_WINS).events, START)
    state = health.check(store, Queues(store, Bus("unix:///none")), START)
    assert (state.summary, state.ready, state.games) == ("The arbiter is not running.", False, 1)


def test_a_fault_of_the_database_is_quoted_without_its_place_until_it_is_over(store, bus):
    bus.note_store_fault(f"the database {store.name} is locked")
    state = health.check(store, Queues(store, bus), START)
    assert (failing(state), state.problems[0].quote) == (
        ["The database refuses writes."],
        "the database is locked",
    )
    bus.note_store_fault(None)
    assert health.check(store, Queues(store, bus), START).store.write_refusal is None


def test_a_store_warns_before_it_is_full(store, bus):
    def status_at(share):
        room.set_max_bytes(store, int(room.usage(store).used_bytes / share))
        state = health.check(store, Queues(store, bus), START)
        return state.store.status, "The store is filling up." in [each.what for each in state.problems]

    assert (status_at(0.75), status_at(0.85)) == (("ok", False), ("filling-up", True))


def test_a_full_store_is_the_first_thing_said(store, bus):
    fill(store, Match(BLACK_WINS).events, START)
    room.set_max_bytes(store, 1000)
    state = health.check(store, Queues(store, bus), START)
    assert (state.store.status, state.summary) == ("full", "The store is full.")


def test_detectors_that_differ_fail_the_status_and_name_the_match(store, bus):
    fill(store, (match := Match(BLACK_WINS)).events, START)
    judging.note_failure(store, match_ref(match.id), DetectorsDiffer.__name__)
    state = health.check(store, Queues(store, bus), START)
    assert state.detectors_differ == [match_ref(match.id)]
    assert any("detectors" in what for what in failing(state))
