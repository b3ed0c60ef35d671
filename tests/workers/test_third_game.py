"""A game type that exists only here, to show what a new one must supply: one opens, and the next wins."""

import asyncio
import copy
from types import SimpleNamespace

import pytest
from msgspec import Struct

from engine import games
from engine.game import Filing, Outline, TopicType
from engine.ratings.results import Result
from engine.ratings.rules import LadderRules
from tests.support.matches import key
from tests.support.world import World, disputed_match, now, on_skipping_clock
from workers import ratings
from workers.store import lists, selecting

DARE, ANSWER = 7001, 7002


class Verdict(Struct):
    id: str
    darer: str
    winner: str | None
    time: int
    summary: str = ""


def filings(event):
    if event.kind == DARE:
        return [Filing(f"dare/{event.id}", opens=True)]
    return [Filing(f"dare/{event.tag('g')}")] if event.kind == ANSWER else []


def verdict(game_id, evidence, compiled=False):
    dare, *answers = sorted(evidence.events, key=lambda event: (event.kind, event.created_at))
    return Verdict(game_id, dare.pubkey, answers[0].pubkey if answers else None, dare.created_at)


def outline(verdict):
    status = "won" if verdict.winner else "open"
    return Outline(
        status=status, progress=status, settled=False, members=[], lists=["dares"], listed_at=verdict.time
    )


def result_of(verdict):
    if verdict.winner is None:
        return "Nobody has answered."
    return Result("dare", verdict.id, verdict.time, ([verdict.winner], [verdict.darer]), 1)


DARES = SimpleNamespace(
    NAME="dare",
    STAGES=((DARE,), (), (ANSWER,)),
    ALERT_KINDS=(),
    TOPIC_TYPES={"dare": TopicType(lambda ids: [{"ids": list(ids)}, {"kinds": [ANSWER], "#g": list(ids)}])},
    RATING=SimpleNamespace(VERDICT=Verdict, RULES=LadderRules(result_of)),
    filings=filings,
    further_topics=lambda game_id, home: [],
    verdict=verdict,
    for_store=lambda verdict, is_cut, unread: verdict,
    outline=outline,
)


@pytest.fixture(autouse=True)
def _unregister():
    registry = [games.GAMES, games.TOPIC_TYPES, *games.STAGES, games.BROADCAST_KINDS, games.ALERT_KINDS]
    before = [copy.copy(part) for part in registry]
    yield
    for part, content in zip(registry, before, strict=True):
        part.clear()
        (part.update if isinstance(part, dict) else part.extend)(content)


def played(winner, at):
    dare = key("darer").sign(DARE, [], "", int(at))
    return dare, winner.sign(ANSWER, [["g", dare.id]], "", int(at) + 1)


@on_skipping_clock
async def test_a_third_game_type_is_watched_judged_and_rated_on_a_store_in_use(store):
    ann = key("ann")
    async with World(store) as world:
        match, history = disputed_match(), played(ann, now() - 10**7)
        world.relay.add(*match.events, *history)
        await world.start_and_catch_up()
        await world.ruling_on(match)
        ratings.finish(store, now())
        await world.kill()

        games.register(DARES)

        await world.start_and_catch_up()
        later = disputed_match()
        world.relay.add(*played(ann, now()), *later.events)
        await world.ruling_on(later)
        await asyncio.sleep(2)
        ratings.finish(store, now())
        assert selecting.load(store, f"dare/{history[0].id}", now()).evidence.seen == {}
    assert lists.size(store, "dares") == 2
    assert [(row.pubkey, row.wins) for row in ratings.leaderboard(store, "dare", 1)] == [(ann.pubkey, 2)]
    assert len(ratings.leaderboard(store, "gomoku", 9)) == 4
