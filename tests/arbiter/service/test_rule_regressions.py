"""Honest games that a running arbiter must not spoil."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.protocol import VOTE
from tests.support.werewolf import Game
from tests.support.world import World, now, old_match, on_skipping_clock
from workers.store import verdicts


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
