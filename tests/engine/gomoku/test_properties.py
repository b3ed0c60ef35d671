"""What holds for any heap of events, on seeded matches full of cheating."""

import random
import sys
from collections import Counter

import pytest

from engine.events import Event
from engine.evidence import DAY_S, Evidence
from engine.gomoku.judge import judge
from engine.gomoku.protocol import MOVE, POINTS, move_text, ply_of
from tests.support.matches import BLACK_WINS, START, Match, key


def messy_match(seed):
    chance = random.Random(seed)
    match = Match(BLACK_WINS[: chance.randrange(10)], name=seed)
    signers = [match.black, match.white] * 3 + [key("stranger")]
    for _ in range(chance.randrange(12)):
        signer, ply = chance.choice(signers), max(len(match.moves) + chance.randint(-1, 2), 1)
        at = match.time + chance.choice([0, 0, DAY_S, DAY_S, 2 * DAY_S]) + 10 * chance.randint(-6, 6)
        action = chance.choice("mmmmmmtttrdxau")
        if action == "m":
            match.move(ply, chance.choice(["l8", "h8", "b2", "c3", "d4", "zz"]), at=at)
        elif action in "tr":
            match.result(
                signer, chance.choice(["first", "second"]), "timeout" if action == "t" else "five", at
            )
        elif action == "u":
            match.ruling(signer, "first", at)
        else:
            {"d": match.dispute, "x": match.resign, "a": match.accept}[action](signer, at=at)
    lags = [0.5, 0.5, 0.5, 45.5, -45.5, 900.5]
    seen = {e.id: e.created_at + chance.choice(lags) for e in match.events if chance.random() < 0.9}
    return match, seen, max(event.created_at for event in match.events) + chance.choice([-30, 0, DAY_S])


@pytest.fixture(scope="module")
def matches():
    return [messy_match(seed) for seed in range(1000)]


def test_the_matches_are_varied(matches):
    verdicts = [match.verdict(now, seen) for match, seen, now in matches]
    assert {verdict.status for verdict in verdicts} >= {"playing", "overdue", "ended", "disputed", "final"}
    assert sum(verdict.events_alone is not None for verdict in verdicts) >= 10


def test_order_and_duplicates_change_nothing(matches):
    chance = random.Random(0)
    for match, seen, now in matches:
        events = match.events + chance.choices(match.events, k=5)
        chance.shuffle(events)
        assert judge(match.id, Evidence(events, now, seen)) == match.verdict(now, seen)


def test_every_move_of_an_accepted_match_counts_or_is_explained(matches):
    for match, seen, now in matches:
        verdict = match.verdict(now, seen)
        ignored = {entry.id for entry in verdict.ignored}
        left = [event for event in match.events if event.kind == MOVE and event.id not in ignored]
        plies = sorted((ply_of(move), move_text(move)) for move in left if ply_of(move))
        assert verdict.second is None or plies == list(enumerate(verdict.moves, 1))


def test_events_alone_is_given_exactly_where_witnessing_matters(matches):
    for match, seen, now in matches:
        witnessed, alone = match.verdict(now, seen), match.verdict(now)
        stated = witnessed.events_alone or witnessed
        assert (stated.outcome, stated.second) == (alone.outcome, alone.second)
        assert witnessed.events_alone is None or (alone.outcome, alone.second) != (
            witnessed.outcome,
            witnessed.second,
        )


def junk(match, kind, author, count):
    """The judge takes verified events, so these need no signatures."""
    for number in range(count):
        content = POINTS[number % 225] if number % 3 else "resign"
        if kind != MOVE:
            content = match.content("draw", "timeout", plies=number * sys.hash_info.modulus)
        tags = [["g", match.id], ["ply", str(number % 12 + 1)]]
        pubkey = author or f"{number:064x}"
        yield Event(
            f"{number:064x}", pubkey, START + 200 + number * 7919 % (3 * DAY_S), kind, tags, content, ""
        )


def steps_to_judge(match, events):
    """Lines of Python run: a cost that does not depend on the machine's load."""
    seen, steps = {event.id: event.created_at + 700.0 for event in events}, Counter()

    def count(frame, event, argument):
        steps[event] += 1
        return count

    tracer = sys.gettrace()
    sys.settrace(count)
    try:
        judge(match.id, Evidence(match.events + events, START + 4 * DAY_S, seen))
    finally:
        sys.settrace(tracer)
    return steps["line"]


@pytest.mark.parametrize("kind", [4421, 4422, 4424, 4425, 4426])
@pytest.mark.parametrize("by_player", [True, False])
def test_junk_costs_the_same_for_each_event(kind, by_player):
    match = Match(BLACK_WINS[:-1])
    match.verdict()
    author = match.white.pubkey if by_player else None
    few, many = (steps_to_judge(match, list(junk(match, kind, author, count))) for count in (100, 800))
    assert many < 10 * few


def test_statements_with_colliding_hashes_do_not_stall_the_judge():
    """Python hashes these plies alike. Compared pairwise, they would outlast the suite's time limit."""
    match = Match(BLACK_WINS)
    match.events += junk(match, 4424, match.white.pubkey, 100_000)
    assert match.verdict().status == "ended"
