"""DMs that a relay refuses."""

import asyncio

import pytest

from engine.gomoku.protocol import MOVE
from engine.nip04 import DM
from engine.werewolf.pipeline import WORK_PAGES
from engine.werewolf.protocol import proves_l1
from tests.support.matches import START
from tests.support.relay import FaultyRelay
from tests.support.werewolf import Game
from tests.support.world import World, now, on_skipping_clock
from workers import health
from workers.queue import Queues
from workers.store import archive, lists


class Refusing(FaultyRelay):
    refusal = None

    def _why_closed(self, client, filters):
        return self.refusal if filters[0].get("kinds") == [DM] else super()._why_closed(client, filters)


def problems(store, bus):
    state = health.check(store, Queues(store, bus), now())
    state.roles["watcher"] = True  # The world's watcher holds no lock.
    found = health.diagnosis.problems(state, None, now())
    return [(problem.level, problem.quote) for problem in found if "withholds DMs" in problem.what]


@pytest.mark.parametrize(("refusal", "level"), [("error: busy", "warning"), ("auth-required: who?", "ok")])
@on_skipping_clock
async def test_dms_that_were_refused_once_are_asked_for_again_and_the_status_says_so(
    store, bus, refusal, level
):
    async with World(store, [Refusing(now, refusal=refusal)]) as world:
        game = Game(8, start=now() - 3000, phase_secs=30).finish()
        dm_ids = {event.id for event in game.events if event.kind == DM}
        world.relay.add(*game.events)
        await world.start_and_catch_up()
        await world.until(lambda: world.states()[0].withheld, 10)
        live_since = world.states()[0].live_since
        assert (problems(store, bus), archive.held_ids(store, dm_ids)) == ([(level, refusal)], set())

        world.relay.refusal = None
        await world.until(lambda: archive.held_ids(store, dm_ids) == dm_ids, 15)
        await asyncio.sleep(1)
        assert (problems(store, bus), world.states()[0].live_since) == ([], live_since)


@on_skipping_clock
async def test_a_relay_that_serves_no_dms_after_our_sign_in_still_counts_as_withholding_them(store):
    async with World(store, [FaultyRelay(now, withhold_dms=True)]) as world:
        world.relay.add(*Game(8, start=now() - 3000, phase_secs=30).finish().events)
        world.start("watcher")
        await asyncio.sleep(35)
        assert world.relay.sign_ins
        assert "auth-required" in world.states()[0].withheld["dm"]


@on_skipping_clock
async def test_a_hosts_registration_is_found_behind_any_number_of_its_moves(store):
    game = Game(start=now() - 100)
    relay, host = FaultyRelay(now, page_size=100), game.host
    tags = [["nonce", "63314", "20"]]
    relay.add(registration := host.sign(1, tags, "", START), *game.events)
    relay.add(*(host.sign(MOVE, [], "h8", START + 1 + n) for n in range(100 * WORK_PAGES + 10)))
    assert proves_l1(registration)
    async with World(store, [relay]) as world:
        await world.start_and_catch_up()
        await world.until(lambda: lists.size(store, "werewolf"), 30)
