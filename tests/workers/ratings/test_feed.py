from msgspec.structs import replace

from engine.evidence import DAY_S
from engine.games import GAMES
from engine.gomoku.verdict import Timeout
from tests.engine.ratings.verdicts import match, pubkey, table
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.workers.ratings.helpers import feed_ids, game_ref, league, remove, settle
from tests.workers.ratings.test_ladders import walk
from workers.ratings import feed, upkeep
from workers.store import hidden


def id_of(verdict):
    return f"rating:gomoku:{verdict.id}"


def latest_ids(store, limit=10, player=None):
    return [item.id for item in feed.latest(store, limit, feed.TYPES, GAMES, player)]


def notices(store):
    return feed.page(store, 200, types=["ladder-revised"]).items


def test_pages_join_up(store):
    settle(
        store, *league(60), *(match(n, "a", "z", at=30) for n in range(90, 99)), table(7, "a", "bcde", at=30)
    )
    assert len(feed_ids(store, types=["rating"])) == 70
    for limit in 1, 7:
        assert [item.id for item in walk(lambda after, n=limit: feed.page(store, n, after))] == feed_ids(
            store
        )


def test_a_correction_adds_one_notice_and_issues_no_item_again(store):
    games = league(20)
    settle(store, *games)
    ids, place = feed_ids(store), feed.latest_news(store).place

    settle(store, replace(games[2], outcome=replace(games[2].outcome, result="draw")))

    [notice], _ = feed.news(store, place, 100)
    assert (notice.game_ref, notice.cause.change) == (game_ref(games[2]), "corrected")
    assert feed_ids(store) == [ids[0], notice.id, *ids[1:]]


def test_a_notice_names_a_withdrawn_result_and_one_that_only_changed_a_tables_odds(store):
    games, late = league(20), table(1, "v", "wxyz")
    settle(store, *games, table(5, "a", "bcde"))
    remove(store, games[3])
    settle(store, late)
    assert {(notice.game_ref, notice.cause.change) for notice in notices(store)} == {
        (game_ref(games[3]), "withdrawn"),
        (game_ref(late), "late"),
    }


def test_a_late_result_between_strangers_revises_nothing(store):
    settle(store, *league(20)[1:])
    place = feed.latest_news(store).place
    settle(store, match(0, "x", "y"))
    assert [item.type for item in feed.news(store, place, 100)[0]] == ["rating"]


def test_revisions_share_a_notice_until_a_game_follows_it(store):
    settle(store, match(50, "a", "b", at=START))
    for n in range(3):
        settle(store, match(n, "a", "b"), now=START + 1 + n)
    [first] = notices(store)

    settle(store, now=(later := START + 1 + upkeep.NOTICE_EVERY_S))
    [second] = notices(store)
    assert (second.time, second.cause) == (later, first.cause)

    settle(store, match(51, "a", "b", at=later + 1), match(4, "a", "b"), now=later + upkeep.NOTICE_EVERY_S)
    assert notices(store)[1:] == [second]


def test_backdated_games_fill_neither_the_feed_nor_the_latest_items_nor_the_news(store):
    honest = [match(n, "a", "b", at=START + n) for n in range(3)]
    settle(store, *honest)
    place = feed.latest_news(store).place

    settle(store, *(match(n, f"x{n}", f"y{n}", at=START - 8 * DAY_S) for n in range(10, 60)))
    settle(store, just_read := match(99, "c", "d", at=START - 3600))

    expected = [id_of(verdict) for verdict in [*reversed(honest), just_read]]
    assert feed_ids(store)[:4] == latest_ids(store, 4) == expected
    assert [item.id for item in feed.news(store, place, 100)[0]] == [id_of(just_read)]


def test_the_notice_of_backdated_games_is_second_until_a_new_game_comes_and_then_above_all_that_was_read(
    store,
):
    honest = [match(n, "a", "b", at=START + 10 * n) for n in range(3)]
    settle(store, *honest, match(10, "x", "y", at=START - 8 * DAY_S), now=START + 100)
    place = feed.latest_news(store).place

    settle(store, match(11, "x", "y", at=START - 9 * DAY_S), now=START + 200)

    [notice], _ = feed.news(store, place, 100)
    newest, *older = map(id_of, reversed(honest))
    assert feed_ids(store)[:4] == latest_ids(store, 4) == [newest, notice.id, *older]
    assert latest_ids(store, 1) == [newest]
    walked = list(walk(lambda after: feed.page(store, 1, after)))
    assert [item.id for item in walked] == feed_ids(store)
    assert [item.time for item in walked] == sorted((item.time for item in walked), reverse=True)
    assert walked[1].revised_at == START + 200

    settle(store, new := match(3, "a", "b", at=START + 300), now=START + 300)
    assert feed_ids(store)[:3] == latest_ids(store, 3) == [id_of(new), notice.id, newest]


def test_a_win_on_time_is_the_latest_item_when_it_is_claimed(store):
    played = [match(n, "a", "c", at=START + n) for n in range(20)]
    on_time = match(
        99, "a", "b", at=START - 5 * DAY_S, timeout=Timeout(pubkey("b"), 10, 0, 0, "", START + 30, [])
    )
    on_time.outcome = replace(on_time.outcome, reason="timeout")
    settle(store, on_time, *played)
    assert latest_ids(store, 2) == latest_ids(store, 2, pubkey("a")) == [id_of(on_time), id_of(played[-1])]
    assert feed_ids(store)[-1] == id_of(on_time)


def test_an_earlier_ruling_replaces_a_later_one(store):
    game = Match(BLACK_WINS)
    due = game.dispute().created_at
    for delay in (9, 1):
        ruling = game.ruling(key(delay), "first", at=due + delay)
        settle(store, game.verdict())
        for player in None, game.black.pubkey, game.white.pubkey:
            assert feed_ids(store, types=["ruling"], player=player) == [
                f"ruling:gomoku:{game.id}:{ruling.id}"
            ]
    assert [item.type for item in feed.news(store, 0, 100)[0]].count("ruling") == 1
    remove(store, game.verdict())
    settle(store)
    assert feed_ids(store, types=["rating", "ruling"]) == []


def test_a_hidden_hosts_games_leave_every_view_until_it_is_shown_again(store):
    settle(store, table(5, "a", "bcde", host="I"), table(6, "a", "bcde"))
    settle(store, table(1, "a", "bcde"))

    def views():
        first = feed.page(store, 1, types=["rating"])
        news, _ = feed.news(store, 0, 100)
        return repr([first, news, feed.page(store, 9, player=pubkey("a")), latest_ids(store)])

    before = views()
    hidden.hide(store, {pubkey("H"): 0})
    assert "game-5" in views() and "game-6" not in views() and "game-1" not in views()
    assert [notice.cause for notice in notices(store)] == [None]
    hidden.unhide(store, pubkey("H"))
    assert views() == before and "game-1" in before
