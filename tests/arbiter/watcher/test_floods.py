"""Cheats and strangers against the running watcher and publisher."""

import asyncio
import json
from operator import attrgetter
from traceback import extract_stack

import pytest

from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import ACCEPT, DISPUTE, MOVE, RESULT, RULING
from tests.support.matches import BLACK_WINS, WHITE_WINS, Match, key
from tests.support.relay import FaultyRelay
from tests.support.world import EPOCH, World, disputed_match, now, old_match, on_skipping_clock
from workers.store import Policy, judging, room, selecting, topics, verdicts

JUNK = 1200
STRANGER = key("stranger")


async def arrive(world, *events):
    world.relay.add(*events)
    await asyncio.sleep(2)


async def witnessed_match(world, moves=BLACK_WINS):
    """Played while we listen, with true dates."""
    match = Match(start=now(), accepted=False)
    await arrive(world, match.challenge)
    await arrive(world, match.accept(match.white, at=now()))
    for point in moves:
        await arrive(world, match.play(point, at=now()))
    return match


def quick_world(store, **settings):
    return World(store, policy=Policy(dispute_wait_s=60), **settings)


@on_skipping_clock
async def test_junk_cannot_push_out_the_answered_moves_in_favour_of_spares(store):
    async with quick_world(store) as world:
        await world.start_and_catch_up()
        match = await witnessed_match(world, [])
        await arrive(world, *(match.move(2, f"junk {n}", at=now() - n % 2) for n in range(1000)))
        real, spares = ["a1", "c1", "e1", "g1", "i1", "k1"], ["a9", "b9", "c9", "d9", "e9", "f9"]
        black = ["h8", "i8", "j8", "a15", "k8", "c15", "l8"]

        def occupied(ply, count, at):
            tags = ([["ply", str(ply)], ["n", str(n)]] for n in range(count))
            return [match.sign(match.white, MOVE, "h8", each, at) for each in tags]

        for turn, point in enumerate(black):
            await arrive(world, match.play(point, at=now()))
            if turn < len(real):
                ply = 2 * turn + 2
                await arrive(world, *occupied(ply, 7, now()), match.move(ply, spares[turn], at=now() + 3))
                await arrive(world, match.play(real[turn], at=now()))
        await arrive(world, *(junk for ply in range(2, 14, 2) for junk in occupied(ply, 8, match.time)))
        await arrive(world, match.dispute(match.white, at=now()))
        ruling = await world.ruling_on(match, 120)
    assert ruling == json.loads(match.verdict(now=EPOCH + DAY_S).result_content)
    assert (ruling["result"], ruling["plies"]) == ("first", 13)


@on_skipping_clock
async def test_events_that_name_hundreds_of_games_cost_in_step_with_their_size(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match()
        await arrive(world, *match.events)
        before = room.usage(store).used_bytes
        for number in range(10):
            tags = [["g", f"{number:032x}{n:032x}"] for n in range(879)]
            world.relay.add(STRANGER.sign(MOVE, [*tags, ["g", match.id]], "h8", int(now())))
        world.relay.add(match.dispute(at=now()))
        assert (await world.ruling_on(match, 10))["result"] == "first"
    assert room.usage(store).used_bytes - before < 4 * 10 * 65_536
    assert len(world.verdict(match)["ignored"]) == 10


@on_skipping_clock
async def test_a_move_that_names_its_match_last_of_hundreds_counts_even_before_the_challenge(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(BLACK_WINS[:-1])
        tags = [*(["g", f"{n:064x}"] for n in range(800)), ["g", match.id], ["ply", "9"]]
        await arrive(world, match.black.sign(MOVE, tags, "l8", match.time + 10))
        await arrive(world, *match.events, match.dispute(match.white, at=now()))
        assert (await world.ruling_on(match, 30))["reason"] == "five"


@on_skipping_clock
async def test_a_heavy_match_is_ruled_on_off_the_loop_and_has_no_urgent_job(store, monkeypatch):
    load, on_the_loop = selecting.load, []

    def noting(store, game_ref, *rest, **how):
        loaded = load(store, game_ref, *rest, **how)
        if (
            loaded
            and len(loaded.held) > judging.HEAVY_EVENTS
            and "judge_game" not in map(attrgetter("name"), extract_stack())
        ):
            on_the_loop.append(asyncio.current_task() is not None)
        return loaded

    monkeypatch.setattr(selecting, "load", noting)
    async with World(store) as world:
        await world.start_and_catch_up()
        match, other = old_match(), disputed_match()
        await arrive(world, *match.events)
        await arrive(world, *(match.move(8, "o15", at=match.time + n) for n in range(2000)))
        assert judging.light_games(store, [match_ref(match.id)]) == []
        world.relay.add(match.dispute(at=now()), *other.events)
        await world.ruling_on(other, 10)
        assert (await world.ruling_on(match, 60))["result"] == "first"
    assert on_the_loop
    assert not any(on_the_loop)
    assert world.verdict(match)["omitted"] == 2000 - len(world.verdict(match)["ignored"])
    assert len(verdicts.get(store, match_ref(match.id)).json) < 64_000


@pytest.mark.parametrize("then", ["listening", "a restart", "a restart, then the flood"])
@pytest.mark.parametrize("count", [501, 1200])
@on_skipping_clock
async def test_an_outsiders_acceptances_in_one_second_hold_up_nothing(store, then, count):
    async with quick_world(store) as world:
        await world.start_and_catch_up()
        match = await witnessed_match(world, BLACK_WINS[:6])  # From ply 5 on, the seat cannot fork.
        await arrive(world, match.resign(match.white, at=now()))
        await asyncio.sleep(130)
        if then == "a restart, then the flood":
            await world.kill()
        tags = ([["g", match.id], ["n", str(n)]] for n in range(count))
        await arrive(world, *(STRANGER.sign(ACCEPT, each, "", match.challenge.created_at) for each in tags))
        if then == "a restart":
            await world.kill()
        if then != "listening":
            world.start()
        await asyncio.sleep(5)
        world.relay.add(match.dispute(at=now()))
        assert (await world.ruling_on(match, 30))["reason"] == "resign"
        await asyncio.sleep(300)
        assert world.verdict(match)["second"] == match.white.pubkey


@pytest.mark.parametrize("at_once", [False, True])
@on_skipping_clock
async def test_a_players_dense_second_holds_up_nothing_while_we_listen(store, at_once):
    async with quick_world(store) as world:
        await world.start_and_catch_up()
        match = old_match(BLACK_WINS[:4]) if at_once else await witnessed_match(world, BLACK_WINS[:4])
        resignation = match.resign(match.white, at=None if at_once else now())
        for number in range(600):
            match.sign(
                match.white, MOVE, "o15", [["ply", "20"], ["n", str(number)]], resignation.created_at + 1
            )
        world.relay.add(*match.events, match.dispute(at=now()))
        assert (await world.ruling_on(match, 90))["reason"] == "resign"


@pytest.mark.parametrize("flooder", ["the loser", "a stranger"])
@on_skipping_clock
async def test_a_dense_second_holds_up_no_quick_match_after_unknown_games_were_shed(store, flooder):
    async with quick_world(store) as world:
        await world.start_and_catch_up()
        topics.note_unknown_shed(store, now() - 1)
        match = await witnessed_match(world, BLACK_WINS[:6])
        resignation = match.resign(match.white, at=now())
        for number in range(600):
            tags = [["g", match.id], ["ply", "20"], ["n", str(number)]]
            if flooder == "the loser":
                world.relay.add(match.white.sign(MOVE, tags, "o15", resignation.created_at + 1))
            else:
                world.relay.add(STRANGER.sign(ACCEPT, tags, "", match.challenge.created_at))
        await arrive(world, resignation, match.dispute(at=now()))
        assert (await world.ruling_on(match, 200))["reason"] == "resign"


@on_skipping_clock
async def test_malformed_events_hide_nothing_behind_them(store):
    class Nesting(FaultyRelay):
        def _page(self, wanted):
            rows = super()._page(wanted)
            return [(event, text.replace('["nested"]', '["nested", []]')) for event, text in rows]

    async with World(store, [Nesting(now, page_size=20)]) as world:
        match = Match(accepted=False, start=now() - 2 * DAY_S)
        junk = [
            STRANGER.sign(ACCEPT, [["g", match.id], ["nested"]], "", match.time + n) for n in range(1, 90)
        ]
        match.accept(match.white, at=match.time)
        match.time += 100
        match.play(*BLACK_WINS)
        world.relay.add(*match.events, *junk, match.dispute(at=now()))
        world.start()
        assert (await world.ruling_on(match, 30))["result"] == "first"


@on_skipping_clock
async def test_a_large_match_is_read_again_after_an_outage(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(BLACK_WINS[:-1])
        junk = [STRANGER.sign(MOVE, [["g", match.id]], "x", match.time - n) for n in range(700)]
        await arrive(world, *match.events, *junk)
        await asyncio.sleep(130)
        await world.kill()
        world.relay.add(match.play("l8"))
        world.start()
        await world.until(lambda: world.verdict(match)["status"] == "ended", 10)


def strangers_junk(match):
    """Of every kind, from many keys, and most of it in one second."""
    kinds = [ACCEPT, MOVE, RESULT, DISPUTE, RULING]
    tags = [["g", match.id], ["ply", "10"]]
    return [
        key(n % 300).sign(kinds[n % 5], tags, f"o{n}", match.time - (n if n % 9 == 0 else 0))
        for n in range(JUNK)
    ]


def losers_junk(match):
    tags = [["g", match.id], ["ply", "9"]]
    return [match.black.sign(MOVE, [*tags, ["n", str(n)]], "o15", match.time + n) for n in range(JUNK)]


@pytest.mark.parametrize("make_junk", [strangers_junk, losers_junk])
@pytest.mark.parametrize("when", ["in history", "live, before the moves", "live, after the moves"])
@on_skipping_clock
async def test_junk_pushes_out_no_move_of_the_other_player(store, make_junk, when):
    async with World(store) as world:
        match = old_match(WHITE_WINS)
        junk, opening, moves = make_junk(match), match.events[:2], match.events[2:]
        if when != "in history":
            await world.start_and_catch_up()
        world.relay.add(
            *opening, *(junk + moves if "before" in when else moves + junk), match.dispute(at=now())
        )
        if when == "in history":
            world.start()
        ruling = await world.ruling_on(match, 200)
    assert (ruling["result"], ruling["plies"]) == ("second", 10)


def occupied(match, ply, count, at):
    """So many of the loser's moves in one second that no relay returns them all."""
    return [match.sign(match.white, MOVE, "h8", [["ply", str(ply)], ["n", str(n)]], at) for n in range(count)]


@pytest.mark.parametrize("when", ["before we start", "during an outage"])
@pytest.mark.parametrize("reason", ["five", "timeout"])
@on_skipping_clock
async def test_a_losers_dense_second_does_not_save_it_from_the_defeat_that_its_opponent_signed(
    store, reason, when
):
    async with World(store) as world:
        match = old_match(BLACK_WINS[:7])
        if when == "during an outage":
            await world.start_and_catch_up()
            await arrive(world, *match.events)
            await world.kill()
        occupied(match, 8, 600, match.time + 5)
        if reason == "five":
            match.play(*BLACK_WINS[7:])
        match.result(match.black, "first", reason, at=now())
        world.relay.add(*match.events, match.dispute(at=now()))
        world.start()
        ruling = await world.ruling_on(match, 60)
    assert (ruling["result"], ruling["reason"]) == ("first", reason)


@on_skipping_clock
async def test_a_dense_second_costs_its_signer_a_win_that_it_claims_alone_until_the_winner_signs(store):
    async with World(store) as world:
        won, lost = old_match(WHITE_WINS), old_match(BLACK_WINS)
        for match, result in (won, "second"), (lost, "second"):
            occupied(match, 8, 600, match.time - 15)
            match.result(match.white, result)
            world.relay.add(*match.events, match.dispute(match.white, at=now()))
        world.start()
        await asyncio.sleep(90)
        assert world.rulings() == []
        assert "its opponent has not signed" in world.verdict(won)["waiting_for"]
        assert verdicts.get(store, match_ref(won.id)).is_withheld
        world.relay.add(lost.result(lost.black, "first", at=now()))
        assert (await world.ruling_on(lost, 90))["result"] == "first"
        assert world.rulings(won) == []


@pytest.mark.parametrize("when", ["before we start", "while we listen"])
@on_skipping_clock
async def test_a_loser_with_thousands_of_padded_results_is_ruled_on(store, when):
    async with World(store) as world:
        if when == "while we listen":
            await world.start_and_catch_up()
        match = old_match()
        for number in range(3000):
            match.result(
                match.white, "second", at=match.time + number // 50, plies=number, padding="x" * 5000
            )
        world.relay.add(*match.events, match.dispute(at=now()))
        if when == "before we start":
            world.start()
        assert (await world.ruling_on(match, 120))["result"] == "first"


@on_skipping_clock
async def test_a_player_cannot_win_on_time_by_burying_its_resignation(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(["h8"])
        await arrive(world, *match.events)
        await arrive(world, *(match.move(3, "a1", at=match.challenge.created_at - n) for n in range(1, 1000)))
        world.relay.add(match.resign(match.black), match.dispute(at=now()))
        assert (await world.ruling_on(match, 60))["result"] == "second"


@on_skipping_clock
async def test_requests_do_not_grow_with_abandoned_games(store):
    requests = []
    for abandoned in 1, 300:
        async with World(store) as world:
            black, white = key("black"), key("white")
            for number in range(abandoned):
                world.relay.add(*Match(["h8"], now() - 4 * DAY_S - 60 * number, black, white).events)
            world.relay.add(*old_match().events)
            await world.start_and_catch_up()
            await asyncio.sleep(150)
            world.relay.requests.clear()
            await asyncio.sleep(240)
            requests.append(len(world.relay.requests))
    assert requests[1] <= requests[0] + 2
