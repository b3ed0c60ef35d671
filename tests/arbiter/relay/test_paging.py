import asyncio
import time

import pytest

from arbiter.relay.connection import Stalling, connect
from arbiter.relay.paging import Pager
from arbiter.relay.socket import RelayError
from engine.gomoku.protocol import MATCH_KINDS, MOVE
from tests.support import lies
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.relay import FaultyRelay

NOW = int(time.time())


def moves(count, date=lambda number: NOW, game=lambda number: "g", author=lambda number: 0):
    keys = {}
    return [
        keys.setdefault(author(n), key(author(n))).sign(MOVE, [["g", game(n)]], str(n), date(n))
        for n in range(count)
    ]


async def read(relay, *filters):
    """The ids found, and the gaps."""
    found = set()

    async def keep(events):
        found.update(event.id for event in events)

    async with connect(relay.url) as connection:
        pager = Pager(connection)
        gaps = [gap for wanted in filters for gap in await pager.read(wanted, keep)]
    return found, gaps


@pytest.mark.parametrize("is_exclusive", [False, True])
@pytest.mark.parametrize("page_size", [5, 7, 100, 500])
async def test_all_history_is_read_whatever_the_page_size(page_size, is_exclusive):
    events = moves(620, date=lambda number: NOW - number // 3)
    async with FaultyRelay(page_size=page_size, exclusive_until=is_exclusive) as relay:
        relay.add(*events)
        assert await read(relay, {"kinds": [MOVE]}) == ({event.id for event in events}, [])


@pytest.mark.parametrize("field", ["#g", "authors"])
async def test_a_dense_second_is_split(relay, field):
    events = moves(620, game=lambda number: str(number % 4), author=lambda number: number % 4)
    values = {"#g": list("0123"), "authors": [key(number).pubkey for number in range(4)]}
    relay.add(*events)
    assert await read(relay, {"kinds": list(MATCH_KINDS), field: values[field]}) == (set(relay.events), [])


@pytest.mark.parametrize("since", [False, True])
@pytest.mark.parametrize("until", [False, True])
async def test_both_ends_of_a_span_are_read_and_nothing_beyond_them(since, until):
    events = moves(50, date=lambda number: NOW - number // 10)
    async with FaultyRelay(page_size=15, exclusive_since=since, exclusive_until=until) as relay:
        relay.add(*events)
        found = await read(relay, {"kinds": [MOVE], "since": NOW - 3, "until": NOW - 1})
    assert found == ({event.id for event in events[10:40]}, [])


async def test_more_authors_than_fit_a_frame_are_asked_for_in_parts(relay):
    events = moves(3, author=lambda number: number)
    relay.add(*events)
    authors = [f"{number:064x}" for number in range(2000)]
    for place, event in zip((0, 1000, 2002), events, strict=True):
        authors.insert(place, event.pubkey)
    assert await read(relay, {"kinds": [MOVE], "authors": authors}) == (set(relay.events), [])


@pytest.mark.parametrize(
    ("lies_by_id", "reason"), [(False, "a few events at a time"), (True, "makes up events")]
)
async def test_a_relay_that_makes_up_ever_older_events_gets_none_of_them_kept(relay, lies_by_id, reason):
    kept = []
    relay.lie = lambda asked: (lies_by_id or "ids" not in asked.wanted) and lies.endless_acceptances(asked)

    async def keep(events):
        kept.extend(events)

    async with connect(relay.url) as connection:
        with pytest.raises(Stalling, match=reason):
            await Pager(connection).read({"kinds": list(MATCH_KINDS), "#g": ["g"]}, keep)
    assert kept == []


async def test_a_stranger_who_publishes_ever_older_events_does_not_make_a_relay_a_liar(relay):
    events = moves(24, date=lambda number: NOW - number)
    relay.lie = lambda _: relay.add(*events[len(relay.events) :][:2])
    assert await read(relay, {"kinds": [MOVE]}) == ({event.id for event in events}, [])


@pytest.mark.parametrize("is_exclusive", [False, True])
@pytest.mark.parametrize("page_size", [20, 500])
async def test_a_second_that_cannot_be_split_is_a_gap_and_hides_nothing_older(page_size, is_exclusive):
    older = moves(3, date=lambda number: NOW - 1 - number)
    async with FaultyRelay(page_size=page_size, exclusive_until=is_exclusive) as relay:
        relay.add(*moves(620), *older)
        found, gaps = await read(relay, {"kinds": [MOVE]})
    assert gaps == [NOW]
    assert found >= {event.id for event in older}


@pytest.mark.parametrize("count", [1, 9])
async def test_a_small_page_that_is_all_a_relay_holds_is_no_gap(relay, count):
    relay.add(*moves(count))
    assert await read(relay, {"kinds": list(MATCH_KINDS)}) == (set(relay.events), [])


async def test_ids_are_read_past_the_page_size():
    async with FaultyRelay(page_size=5) as relay:
        relay.add(*moves(23))
        assert await read(relay, {"ids": [*relay.events, "0" * 64]}) == (set(relay.events), [])


async def test_an_event_pushed_just_after_eose_does_not_make_full_pages_look_short():
    class Eager(FaultyRelay):
        def _request(self, client, name, filters):
            super()._request(client, name, filters)
            self.push(Match(start=NOW).play("h8"))

    async with Eager(page_size=100) as relay:
        relay.add(*moves(150))
        _, gaps = await read(relay, {"kinds": [MOVE], "until": NOW + 99})
    assert gaps == [NOW]


async def test_a_relay_that_ignores_until_is_an_error_and_not_a_loop():
    class Heedless(FaultyRelay):
        def _page(self, wanted):
            return super()._page({**wanted, "until": NOW})

    async with Heedless() as relay:
        relay.add(*Match(BLACK_WINS, start=NOW - 500).events)
        with pytest.raises(RelayError, match="ignores `until`"):
            await asyncio.wait_for(read(relay, {"kinds": [MOVE]}), 30)
