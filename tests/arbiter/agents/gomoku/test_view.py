"""The client sees what a referee sees, whatever its opponent shows it."""

import asyncio

import pytest

from arbiter.agents.gomoku import Refusal
from engine.events import DELETION
from engine.evidence import DAY_S, Evidence
from engine.gomoku.judge import judge
from engine.gomoku.protocol import ACCEPT, CHALLENGE, DISPUTE, MOVE, RESULT
from tests.arbiter.agents.gomoku.conftest import BOT
from tests.support.matches import BLACK_WINS, key
from tests.support.waiting import eventually


def along_row_8(verdict):
    return next(point for point in ("h8", "i8", "j8", "k8", "l8", "g8", "m8") if point not in verdict.moves)


def deletes_its_move_and_shows_a_decoy(match, ply, now):
    real = match.move(ply, f"a{ply}", at=now)
    return [
        real,
        match.white.sign(DELETION, [["e", real.id]], "", now),
        match.move(ply, f"o{ply}", at=now + 1),
    ]


def resigns_with_an_earlier_date(match, ply, now):
    return [match.move(ply, f"a{ply}", at=now), match.resign(match.white, at=match.acceptance.created_at)]


def swaps_its_move_during_our_wait(match, ply, now):
    return [match.move(ply, f"o{ply}", at=now + 1), match.move(ply, f"a{ply}", at=now)]


def accepts_with_a_second_key(match, ply, now):
    return [match.move(ply, f"a{ply}", at=now), match.accept(key("second"), at=match.challenge.created_at)]


def dates_its_acceptance_ahead(match, ply, now):
    return [match.move(ply, f"o{ply}", at=now), match.move(ply, f"a{ply}", at=match.acceptance.created_at)]


@pytest.mark.parametrize(
    "cheat",
    [
        deletes_its_move_and_shows_a_decoy,
        resigns_with_an_earlier_date,
        swaps_its_move_during_our_wait,
        accepts_with_a_second_key,
        dates_its_acceptance_ahead,
    ],
)
async def test_the_house_player_plays_the_referees_game(house, staged, relay, clock, by_bot, cheat):
    match = staged(accepted=False, black=BOT)
    ahead_s = 300 if cheat is dates_its_acceptance_ahead else 0
    match.acceptance = match.sign(match.white, ACCEPT, at=clock() - 5 + ahead_s)
    relay.add(match.acceptance)
    async with house(choose=along_row_8, client={"spacing_s": 0.5}):
        for ply in (2, 4, 6, 8):
            await eventually(lambda ply=ply: len(by_bot(MOVE)) == ply // 2)
            date = max(int(clock()), by_bot(MOVE)[-1].created_at)
            if cheat is dates_its_acceptance_ahead and ply == 2:
                date = int(clock())
            for event in cheat(match, ply, date) if ply == 2 else [match.move(ply, f"c{ply}", at=date)]:
                relay.add(event)
                await asyncio.sleep(0.02)
        (result,) = await eventually(lambda: by_bot(RESULT))
    match.moves = ["h8", "a2", "i8", "c4", "j8", "c6", "k8", "c8", "l8"]
    assert result.content == match.content("first").replace(" ", "")


async def test_no_move_is_signed_for_a_position_that_changed_while_it_waited(client_of, staged, relay):
    match = staged(["h8", "a1"])
    async with client_of(match.black).seat(match.id) as seat:
        relay.add(match.move(2, "i8", at=match.time - 1))
        with pytest.raises(Refusal, match="position-changed"):
            await seat.move("b2")
    assert relay.published == []


async def test_a_win_is_signed_at_once_and_stays_in_the_inbox_until_it_is_asked_for(client_of, staged, relay):
    match = staged(BLACK_WINS[:-1])
    await client_of(match.black).move(match.id, "l8")
    (signed,) = relay.of_kind(RESULT)
    await client_of(match.white).result(match.id)
    assert [item.type for item in await client_of(match.black).wait(timeout_s=0)] == ["sign-result"]
    assert (await client_of(match.black).result(match.id)).event == signed
    assert await client_of(match.black).wait(timeout_s=0) == []


@pytest.mark.parametrize("action", ["dispute", "wait"])
async def test_an_early_dispute_is_sent_afresh_once_it_falls_due(client_of, staged, relay, clock, action):
    match = staged(BLACK_WINS)
    early = await client_of(match.black).dispute(match.id)
    clock.skip(DAY_S)
    for _ in range(2):
        client = client_of(match.black)
        await (client.dispute(match.id) if action == "dispute" else client.wait(timeout_s=0))
    first, fresh = relay.of_kind(DISPUTE)
    assert first == early.event and fresh.created_at > early.verdict.ruling_due


@pytest.mark.parametrize("is_ruled", [False, True])
async def test_a_move_that_crosses_our_claim_is_played_on_from_unless_an_arbiter_rules(
    client_of, staged, relay, clock, is_ruled
):
    match = staged(["h8"])
    clock.skip(DAY_S)
    black = client_of(match.black)
    await black.timeout(match.id)
    clock.skip(5)
    relay.add(match.move(2, "a1", at=clock()))
    assert await black.wait(timeout_s=0) == [] and len(relay.of_kind(DISPUTE)) == 1
    relay.add(*[match.ruling(key("arbiter"), "first", clock() + 1, "timeout")] * is_ruled)
    clock.skip(1800)
    assert [item.type for item in await black.wait(timeout_s=0)] == ([] if is_ruled else ["turn"])


async def test_a_reply_follows_the_date_of_every_version_of_the_last_move(client_of, staged, relay, clock):
    match = staged(["h8", "a1"])
    relay.add(copy := match.move(2, "a1", at=clock() + 90))
    assert (await client_of(match.black).move(match.id, "i8")).event.created_at == copy.created_at


@pytest.mark.parametrize(("swapped", "protests"), [("i8", True), ("a5", True), ("o15", False)])
async def test_a_game_that_only_the_referee_sees_lost_is_contested_before_a_ruling_is_due(
    client_of, staged, relay, clock, swapped, protests
):
    """The referee hears White's other ply 2 first. It takes the point of our ply 3, or makes a five."""
    match, ours = staged(["h8", "n1"]), ["i8", "c12", "e14", "g12", "k14"]
    hidden = match.move(2, swapped, at=match.time - 1)
    for number, point in enumerate(ours, 1):
        await client_of(match.black).move(match.id, point)
        relay.add(hidden)
        if number < len(ours):
            relay.add(match.move(2 * number + 2, f"a{number}", at=clock()))

    async def contested_after(wait_s):
        clock.skip(wait_s)
        await client_of(match.black).wait(timeout_s=0)
        events = [event for kind in (CHALLENGE, ACCEPT, MOVE, RESULT) for event in relay.of_kind(kind)]
        seen = {event.id: event.created_at + 0.5 for event in events}
        return judge(match.id, Evidence(events, int(clock()), seen)).contested

    assert not await contested_after(DAY_S - 4000)
    assert await contested_after(1000) == await contested_after(10) == protests
    assert len(relay.of_kind(RESULT)) == protests


async def test_a_waiting_player_is_woken_when_a_move_dated_ahead_starts_to_count(
    client_of, staged, relay, clock
):
    match = staged(["h8"])
    relay.add(match.move(2, "a1", at=clock() + 602))
    (item,) = await client_of(match.black).wait(timeout_s=30)
    assert (item.type, item.ply) == ("turn", 3)
