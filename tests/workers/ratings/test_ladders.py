import pytest

from tests.engine.ratings.verdicts import match, pubkey
from tests.workers.ratings.helpers import game_ref, league, put, recomputed, settle
from workers.ratings import ladders
from workers.store import hidden
from workers.store.ratings import anchors


def walk(read, after=None):
    items, rest = read(after)
    return items + (walk(read, rest) if rest else [])


@pytest.mark.parametrize("limit", [1, 2, 5, 50])
def test_pages_join_up_in_both_orders_without_hidden_keys(store, limit):
    games = [*league(60), match(97, "a", "x"), match(98, "y", "z"), match(99, "w", "v")]
    anchors.set_named(store, fixed := {pubkey("a"): 1500})
    hidden.hide(store, {pubkey("b"): 0})
    settle(store, *games)
    by_elo = recomputed(games, fixed, {pubkey("b")})
    by_proof = sorted(by_elo, key=lambda row: row.proven_rank or 99)
    assert by_proof != by_elo

    assert walk(lambda after: ladders.part(store, "gomoku", limit, after).page) == by_elo
    assert walk(lambda after: ladders.part(store, "gomoku", limit, after, "proven").page) == by_proof
    *rows, unranked = ladders.ratings(store, "gomoku", [*(row.pubkey for row in by_elo), pubkey("b")])
    assert (rows, unranked.rank, unranked.proven_rank) == (by_elo, None, None)


def test_a_history_adds_up_and_leaves_out_repeats(store):
    repeat = match(99, "a", "b", moves="again")
    settle(store, *league(60), match(98, "a", "b", moves="again"), repeat)
    [row] = ladders.ratings(store, "gomoku", [pubkey("a")])
    history = walk(lambda after: ladders.history(store, "gomoku", row.pubkey, 4, after))
    changes = [entry.step_of(row.pubkey).change for entry in history]
    assert (len(changes), 1500 + sum(changes)) == (row.games, row.rating)
    assert "repeats" in ladders.effect_of(store, game_ref(repeat), repeat)


def test_a_game_says_when_the_ladder_has_not_reached_it(store):
    put(store, game := match(1, "a", "b"))
    assert "not reached" in ladders.effect_of(store, game_ref(game), game)
    settle(store)
    assert [step.rating for step in ladders.effect_of(store, game_ref(game), game).steps] == [1532, 1468]
