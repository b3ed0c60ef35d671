"""The W rules on events that really arrive, and our own faults that must cost nobody a game."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from engine.evidence import DAY_S, Evidence
from engine.gomoku.judge import judge
from engine.gomoku.pipeline import match_ref
from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.protocol import VOTE
from tests.support.matches import WHITE_WINS, Match, key
from tests.support.network import take_down
from tests.support.refereeing import three_relays
from tests.support.werewolf import Game
from tests.support.world import World, now, old_match, on_skipping_clock, step_clock
from workers.store import Policy, archive, selecting, verdicts


async def arrive(world, *events):
    for event in events:
        world.relay.add(event)
        await asyncio.sleep(1)


async def rewritten_match(world):
    match = old_match()
    await arrive(world, *match.events)
    await arrive(world, match.move(8, "l8", at=match.time - 11), match.dispute(match.white, at=now()))
    return match


@on_skipping_clock
async def test_a_rewritten_move_changes_nothing_and_the_ruling_shows_why(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = await rewritten_match(world)
        assert (await world.ruling_on(match))["result"] == "first"
        assert world.verdict(match)["events_alone"]["outcome"]["result"] == "second"
        seen = {tag[1]: float(tag[2]) for tag in world.rulings()[0].tags if tag[0] == "seen"}
        listed = [event for event in match.events if event.id in seen]  # A checker judges these alone (W4).
        assert judge(match.id, Evidence(listed, int(now()), seen)).outcome.result == "first"


@on_skipping_clock
async def test_without_witnessing_the_rewrite_counts(store):
    async with World(store, policy=Policy(witness=False)) as world:
        await world.start_and_catch_up()
        match = await rewritten_match(world)
        assert (await world.ruling_on(match))["result"] == "second"


@on_skipping_clock
async def test_a_second_acceptance_changes_nothing(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match, sybil = old_match(), key("sybil")
        await arrive(world, *match.events)
        await arrive(world, match.accept(sybil, at=match.challenge.created_at), match.dispute(at=now()))
        assert (await world.ruling_on(match))["reason"] == "five"
        assert world.verdict(match)["second"] == match.white.pubkey
        assert world.verdict(match)["events_alone"]["second"] == sybil.pubkey


@pytest.mark.parametrize("pushed", [True, False])
@on_skipping_clock
async def test_a_backdated_answer_to_a_timeout_changes_nothing(store, pushed):
    async with World(store) as world:
        match = old_match(["h8"])
        world.relay.add(*match.events)
        await world.start_and_catch_up()
        await arrive(world, match.result(match.black, "first", "timeout", at=now()))
        await asyncio.sleep(130)
        world.relay.add(match.move(2, "a1", at=match.time + 60), push=pushed)
        await arrive(world, match.dispute(at=now()))
        assert (await world.ruling_on(match))["reason"] == "timeout"
        assert world.verdict(match)["events_alone"]["outcome"] is None
        assert "after the timeout claim" in world.verdict(match)["timeout"]["attempts"][0]["detail"]


@on_skipping_clock
async def test_a_read_that_overtakes_a_push_does_not_let_a_rewrite_pass(store):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match()
        real = world.relay.handle

        def serve_then_push(client, text):
            is_the_read = (
                match.id in text and '"#g"' in text and match.events[10].id not in world.relay.events
            )
            if is_the_read:
                world.relay.add(match.events[10], push=False)
                asyncio.get_running_loop().call_later(0.1, world.relay.push, match.events[10])
            real(client, text)

        world.relay.handle = serve_then_push
        world.relay.add(*match.events[:10])
        await world.until(lambda: world.verdict(match).get("status") == "ended", 10)
        await arrive(world, match.move(8, "l8", at=match.time - 11), match.dispute(match.white, at=now()))
        assert (await world.ruling_on(match))["result"] == "first"


@pytest.mark.parametrize("fault", ["downtime", "silence", "slow pushes", "stall"])
@on_skipping_clock
async def test_a_move_made_just_in_time_survives_our_faults(store, fault):
    async with World(store, relays=2) as world:
        carrier, other = world.relays
        match = Match(["h8"], start=now() - DAY_S + 40)
        carrier.add(*match.events)
        await world.start_and_catch_up()
        (client,) = (client for client in carrier.clients if client.subscriptions)
        held_back, send = [], client.send
        if fault == "downtime":
            await world.kill()
        await asyncio.sleep(55)
        if fault == "silence":
            carrier.go_silent()
        if fault == "stall":
            client.send = held_back.append
        in_time, published_at = match.play("a1", at=now()), now()
        carrier.add(in_time, push=fault != "slow pushes")
        await asyncio.sleep(7)
        other.add(match.result(match.black, "first", "timeout", at=now()))
        await asyncio.sleep(7 if fault == "stall" else 700)
        client.send = send
        for text in held_back:
            send(text)
        carrier.push(in_time)
        if fault == "downtime":
            world.start()
        await asyncio.sleep(30)
        assert (world.verdict(match)["status"], world.verdict(match)["moves"]) == ("playing", ["h8", "a1"])
        assert selecting.load(store, match_ref(match.id), now()).evidence.seen[in_time.id] <= published_at


def mixed_case(text):
    return text[:64].upper() + text[64:]


@pytest.mark.parametrize("recase", [str.upper, mixed_case])
@pytest.mark.parametrize("also_in_lower_case", [False, True])
@on_skipping_clock
async def test_a_move_counts_once_whatever_the_case_of_its_signature(store, recase, also_in_lower_case):
    async with World(store, relays=2) as world:
        match = old_match(["h8", "a1"])
        *earlier, reply = match.events
        world.relay.add(*earlier, replace(reply, sig=recase(reply.sig)))
        if also_in_lower_case:
            world.relays[1].add(reply)
        await world.start_and_catch_up()
        world.relay.add(match.dispute(match.black, at=now()))
        await world.until(lambda: world.verdict(match).get("dispute"))
        await asyncio.sleep(120)
        verdict = world.verdict(match)
        assert (verdict["moves"], verdict["outcome"], verdict["ignored"]) == (["h8", "a1"], None, [])
        assert world.rulings() == []


@on_skipping_clock
async def test_a_restart_while_a_werewolf_day_closes_loses_no_vote(store):
    async with World(store, relays=2) as world:
        await world.start_and_catch_up()
        game = Game(8, start=now(), phase_secs=30).finish()
        began, result = game.announced("phase", "day-1"), game.announced("result", "day-1")
        votes = [event for event in game.events if event.kind == VOTE and event.tag("phase") == "day-1"]
        hosts_relay, voters_relay = world.relays

        def verdict():
            stored = verdicts.get(store, werewolf_ref(game.host.pubkey, game.id))
            return json.loads(stored.json) if stored else {}

        async def publish(after, until):
            for event in sorted(game.events, key=lambda event: event.created_at):
                if after < event.created_at <= until:
                    await asyncio.sleep(max(event.created_at - now(), 0))
                    (voters_relay if event in votes else hosts_relay).add(event)

        # We last hear the host's relay before we last hear the voters', so the result has the lower `seen`.
        await publish(0, began.created_at)
        hosts_relay.go_silent()
        await asyncio.sleep(0.5)
        await world.kill("watcher")
        await publish(began.created_at, result.created_at + 1)
        world.start("watcher")
        await world.until(lambda: len(verdict().get("timeline", [])) == 3)
        await world.until(lambda: len(verdict()["timeline"][1]["votes"]) == len(votes), 20)

        await publish(result.created_at + 1, game.now)
        await world.until(lambda: verdict()["status"] == "verified", 120)
        assert len(verdict()["timeline"][1]["votes"]) == len(votes) == 7


@on_skipping_clock
async def test_all_that_a_read_brings_has_arrived_and_what_is_pushed_has_only_seen(store):
    async with World(store) as world:
        match, began_at = old_match(), now()
        world.relay.add(*match.events[:-1])
        await world.start_and_catch_up()
        await arrive(world, match.events[-1])
        held = archive.held_by_id(store, (event.id for event in match.events))
        pushed = held.pop(match.events[-1].id)
        assert len(held) == 10
        assert all(
            each.seen is None and began_at <= each.arrived <= pushed.seen + 0.1 for each in held.values()
        )
        assert pushed.arrived is None


@pytest.mark.parametrize("restarts", [False, True])
@on_skipping_clock
async def test_setting_the_clock_back_lets_no_rewrite_pass(store, restarts):
    async with World(store) as world:
        await world.start_and_catch_up()
        match = old_match()
        await arrive(world, *match.events)
        step_clock(-3600)
        if restarts:
            await world.kill()
            await world.start_and_catch_up()
        await asyncio.sleep(15)
        await arrive(world, match.move(8, "l8", at=match.time - 11), match.result(match.black, "first"))
        seen = selecting.load(store, match_ref(match.id), now()).evidence.seen
        assert [seen[event.id] for event in match.events] == sorted(set(seen.values()))
        await arrive(world, match.dispute(match.white, at=now()))
        step_clock(3700)
        assert (await world.ruling_on(match, 30))["result"] == "first"


@on_skipping_clock
async def test_a_read_from_before_the_clock_was_set_back_proves_nothing_after_a_reconnection(store):
    async with World(store) as world:
        match = old_match(WHITE_WINS)
        winning_move = match.events.pop()
        await world.start_and_catch_up()
        world.relay.add(*match.events)
        await asyncio.sleep(15)
        await world.kill()
        step_clock(-300)
        world.relay.add(winning_move)
        await world.start_and_catch_up()
        await world.until(lambda: world.verdict(match)["status"] == "ended", 5)
        world.relay.add(match.dispute(at=now()))
        assert (await world.ruling_on(match, 60))["result"] == "second"


@pytest.mark.parametrize("was_read", [True, False])
@pytest.mark.parametrize("cheat", ["an earlier ply 8", "an earlier acceptance"])
@on_skipping_clock
async def test_what_a_relay_brings_when_it_comes_back_does_not_undo_a_signed_five(store, cheat, was_read):
    async with three_relays(store) as world:
        down, match = world.relays[2], old_match()
        if was_read:
            await world.start_and_catch_up()
        take_down(down)
        if not was_read:
            world.start()
        await asyncio.sleep(2)
        match.result(match.black, "first")
        await arrive(world, *match.events)
        is_move = cheat == "an earlier ply 8"
        down.add(
            match.move(8, "l8", at=match.time - 21)
            if is_move
            else match.accept(key("sybil"), match.challenge.created_at)
        )
        down.down = False
        await world.until(lambda: world.states()[2].is_caught_up(now()))
        await arrive(world, match.dispute(match.white, at=now()))
        ruling = await world.ruling_on(match, 30)
        assert (ruling["result"], ruling["reason"], ruling["plies"]) == ("first", "five", 9)
