"""A third game type, and faults that must stay where they are."""

from types import SimpleNamespace

import pytest
from msgspec import Struct

from engine.games import GAMES
from engine.ratings.results import HostedName, Result, SettlingRuling
from engine.ratings.rules import FirstOpenerRule, LadderRules, score_duel
from tests.engine.ratings.verdicts import table
from tests.workers.ratings.helpers import feed_ids, league, put_text, recomputed, settle, shown
from workers.ratings import feed, ladders


class Duel(Struct):
    id: str
    winner: str
    loser: str
    ended_at: int = 1
    game: str = "duel"


def result_of(duel):
    return Result("duel", duel.id, duel.ended_at, ([duel.winner], [duel.loser]), 1)


@pytest.fixture
def register(monkeypatch):
    def register(rules, verdict_type=Duel):
        rating = SimpleNamespace(VERDICT=verdict_type, RULES=rules)
        monkeypatch.setitem(GAMES, "duel", SimpleNamespace(RATING=rating))

    return register


def test_a_game_type_that_is_new_to_a_store_gets_its_ladder(store, register):
    settle(store, *league(6))
    register(LadderRules(result_of))
    assert shown(store, "duel") == []

    settle(store, Duel("2", "b", "a", 2))
    settle(store, Duel("1", "a", "b", 1))

    assert [(row.pubkey, row.rating) for row in shown(store, "duel")] == [("b", 1506), ("a", 1494)]
    assert feed_ids(store, types=["rating"], game_types=["duel"]) == ["rating:duel:2", "rating:duel:1"]
    assert shown(store) == recomputed(league(6))


def test_its_openings_and_rulings_are_kept_apart_from_the_other_types(store, register):
    class Hosted(Duel):
        host: str = "H"

    def name_of(duel):
        return HostedName(duel.id, duel.host)

    rules = LadderRules(
        lambda duel: Result("duel", name_of(duel).text, 1, ([duel.winner], [duel.loser]), 1),
        first_opener=FirstOpenerRule(name_of, lambda duel: 1.0, "It was not first."),
        ruling_of=lambda duel: SettlingRuling("r", 5, "judge", [duel.winner, duel.loser], "first", "won"),
    )
    register(rules, Hosted)
    same_id = table(1, "a", "bcde", open_seen=2.0)
    settle(store, Hosted(same_id.id, "a", "b"), same_id)

    assert len(shown(store, "duel")) == 2
    assert shown(store, "werewolf") == recomputed([same_id]) != []
    [ruling] = feed.page(store, 10, types=["ruling"]).items
    assert (ruling.id, ruling.game_ref) == ("ruling:duel:game-1:H:r", "duel/H/game-1")
    assert ruling in feed.news(store, 0, 10)[0]


def fail_for_bad(function):
    def failing(subject, *rest):
        if "bad" in (getattr(subject, "id", None), getattr(subject, "name", None)):
            raise ZeroDivisionError
        return function(subject, *rest)

    return failing


@pytest.mark.parametrize(
    "rules",
    [
        LadderRules(fail_for_bad(result_of)),
        LadderRules(result_of, score=fail_for_bad(score_duel)),
        LadderRules(result_of, ruling_of=fail_for_bad(lambda duel: None)),
    ],
    ids=["result", "formula", "ruling"],
)
def test_a_fault_in_one_game_holds_up_no_other(store, register, caplog, rules):
    register(rules)
    good = [Duel("1", "a", "b", 1), Duel("3", "b", "a", 3)]
    settle(store, *good, Duel("bad", "a", "b", 2), *league(6))
    assert shown(store, "duel") == recomputed(good)
    assert shown(store) == recomputed(league(6))
    assert {record.game for record in caplog.records} == {"duel/bad"}


def test_a_game_whose_formula_failed_is_not_called_a_repeat(store, register):
    register(LadderRules(result_of, score=fail_for_bad(score_duel)))
    bad = Duel("bad", "a", "b")
    settle(store, bad)
    assert "failed" in ladders.effect_of(store, "duel/bad", bad)


def test_unreadable_verdicts_and_unknown_game_types_stop_nothing(store):
    with store.writing():
        put_text(store, "gomoku/broken", '{"id":5}')
        put_text(store, "chess/1", "{}")
    settle(store, *league(20))
    assert shown(store) == recomputed(league(20))
