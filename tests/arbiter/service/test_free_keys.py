"""Cheats and strangers against the running watcher and publisher, with the real allowances."""

import asyncio
import json

import pytest

from engine.evidence import DAY_S
from engine.gomoku import admission
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MOVE, RESULT
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.relay import FaultyRelay
from tests.support.stores import file, fill
from tests.support.world import EPOCH, World, disputed_match, now, old_match, on_skipping_clock
from workers.queue import Queues
from workers.store import Policy, archive, budget, judging, limits, redis_keys, verdicts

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
async def test_events_that_name_hundreds_of_games_cost_their_size_once(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match()
        await arrive(world, *match.events)
        before = budget.usage(store).used_bytes
        for number in range(10):
            tags = [["g", f"{number:032x}{n:032x}"] for n in range(879)]
            world.relay.add(STRANGER.sign(MOVE, [*tags, ["g", match.id]], "h8", int(now())))
        world.relay.add(match.dispute(at=now()))
        assert (await world.ruling_on(match, 10))["result"] == "first"
    assert budget.usage(store).used_bytes - before < 2 * 10 * 65_536
    assert len(world.verdict(match)["ignored"]) == 10


@pytest.mark.parametrize("marks_are_used_up", [False, True])
@on_skipping_clock
async def test_a_move_that_names_its_match_last_of_hundreds_counts_even_before_the_challenge(
    store, marks_are_used_up
):
    async with World(store) as world:
        await world.start_and_catch_up()
        if marks_are_used_up:
            store._redis.hset(redis_keys.META, "turned_away", limits.MAX_DROPPED_MARKS)
            await arrive(world, STRANGER.sign(MOVE, [["g", f"{n:064x}"] for n in range(5)], "", int(now())))
        match = old_match(BLACK_WINS[:-1])
        tags = [*(["g", f"{n:064x}"] for n in range(800)), ["g", match.id], ["ply", "9"]]
        await arrive(world, match.black.sign(MOVE, tags, "l8", match.time + 10))
        await arrive(world, *match.events, match.dispute(match.white, at=now()))
        assert (await world.ruling_on(match, 30))["reason"] == "five"


@pytest.mark.parametrize("author", ["the loser", "a stranger"])
def test_padding_costs_a_judge_nothing_and_a_match_has_one_urgent_job(store, author):
    match, signer = Match(BLACK_WINS), STRANGER
    signer = match.white if author == "the loser" else signer
    fill(store, match.events, EPOCH)
    for number in range(99):
        tags = [["g", match.id], ["ply", "8"], ["padding", "x" * 60_000]]
        junk = [signer.sign(MOVE, [*tags, ["n", str(n)]], "o15", match.time + number) for n in range(10)]
        file(store, [(event, None) for event in junk], EPOCH)
    loaded = archive.load(store, match_ref(match.id), EPOCH)
    assert sum(held.size for held in loaded.held) < 400_000
    assert budget.usage(store).used_bytes < 1.5 * admission.PLAYER.body_bytes

    queues = Queues(store)
    for number in range(100):
        filed = archive.file(store, [(match.sign(signer, RESULT, str(number)), None)], EPOCH)
        queues.judge_at_once(filed.games, EPOCH)
    assert queues.disputes.count == (1 if author == "the loser" else 0)


@on_skipping_clock
async def test_a_heavy_match_is_ruled_on_off_the_loop_and_has_no_urgent_job(store, monkeypatch):
    load, on_the_loop = archive.load, []

    def noting(store, game_ref, *rest, **how):
        loaded = load(store, game_ref, *rest, **how)
        if loaded and len(loaded.held) > limits.HEAVY_EVENTS and not how.get("follow"):
            on_the_loop.append(asyncio.current_task() is not None)
        return loaded

    monkeypatch.setattr(archive, "load", noting)
    async with World(store) as world:
        await world.start_and_catch_up()
        match, other = old_match(), disputed_match()
        await arrive(world, *match.events)
        await arrive(world, *(match.move(8, "o15", at=match.time + n) for n in range(5000)))
        assert judging.take_urgent_games(store, [match_ref(match.id)], now()) == []
        world.relay.add(match.dispute(at=now()), *other.events)
        await world.ruling_on(other, 10)
        assert (await world.ruling_on(match, 60))["result"] == "first"
    assert on_the_loop
    assert not any(on_the_loop)
    assert world.verdict(match)["omitted"] == 5000 - len(world.verdict(match)["ignored"])
    assert len(verdicts.get(store, match_ref(match.id)).json) < 64_000


@pytest.mark.parametrize("then", ["listening", "a restart", "a restart, then the flood"])
@pytest.mark.parametrize("count", [501, 2500])
@on_skipping_clock
async def test_an_outsiders_acceptances_in_one_second_hold_up_nothing(store, then, count):
    async with quick_world(store) as world:
        await world.start_and_catch_up()
        match = await witnessed_match(world, BLACK_WINS[:4])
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
async def test_a_dense_second_holds_up_no_quick_match_once_every_new_game_is_in_doubt(store, flooder):
    async with quick_world(store) as world:
        await world.start_and_catch_up()
        for first in range(0, limits.MAX_DROPPED_MARKS + 2000, 800):
            tags = [["g", f"{number:064x}"] for number in range(first, first + 800)]
            world.relay.add(STRANGER.sign(MOVE, tags, "", int(now())))
        await world.until(lambda: store.meta("orphans_dropped"), 10)

        match = await witnessed_match(world, BLACK_WINS[:4])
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
async def test_a_flood_past_the_allowance_withholds_only_if_it_could_change_the_board(store, monkeypatch):
    monkeypatch.setattr(admission, "PLAYER", admission.PLAYER._replace(events=300))
    async with quick_world(store) as world:
        await world.start_and_catch_up()
        during, after = await witnessed_match(world, BLACK_WINS[:-1]), await witnessed_match(world)

        def flood(match):
            tags = ([["ply", "8"], ["n", str(n)]] for n in range(900))
            return [
                match.sign(match.white, MOVE, "o15", each, match.time + n // 100)
                for n, each in enumerate(tags)
            ]

        await arrive(world, *flood(during))
        await arrive(world, during.play("l8", at=now()), during.dispute(at=now()))
        await asyncio.sleep(800)
        await arrive(world, *flood(after), after.dispute(at=now()))
        assert (await world.ruling_on(after, 30))["result"] == "first"
        assert world.rulings(during) == []
        assert "more events than we keep" in world.verdict(during)["waiting_for"]


def test_padded_challenges_have_small_verdicts_and_one_key_cannot_fill_a_list(store):
    honest = Match(start=EPOCH - 5000, accepted=False)
    padded = [
        key(n).sign(CHALLENGE, [["p", "a" * 60_000]], '{"game":"gomoku"}', EPOCH - 9000) for n in range(20)
    ]
    many = [Match(start=EPOCH - 2000 + n, black=STRANGER, accepted=False) for n in range(1100)]
    fill(store, [honest.challenge, *padded, *(match.challenge for match in many)], EPOCH)
    assert max(verdicts.sizes(store, [match_ref(event.id) for event in padded])) < 2000

    newest = [match_ref(match.id) for match in reversed(many)]
    for name in "matches", "matches/status/open":
        assert verdicts.listing(store, name, 21).games == [*newest[:20], match_ref(honest.id)]
    assert verdicts.list_size(store, f"matches/player/{STRANGER.pubkey}") == 1100

    fill(store, [many[-1].accept(key("taker")), many[0].accept(key("taker"))], EPOCH)
    assert verdicts.listing(store, "matches/status/open", 20).games == newest[1:21]
    assert newest[-1] in verdicts.listing(store, "matches", 50).games


@on_skipping_clock
async def test_a_crowded_match_is_read_again_after_an_outage(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match(BLACK_WINS[:-1])
        junk = [STRANGER.sign(MOVE, [["g", match.id]], "x" * 60_000, match.time - n) for n in range(6)]
        await arrive(world, *match.events, *junk)
        await asyncio.sleep(130)
        await world.kill()
        world.relay.add(match.play("l8"))
        world.start()
        await world.until(lambda: world.verdict(match)["status"] == "ended", 10)
