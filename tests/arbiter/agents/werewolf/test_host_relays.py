"""Hosting and playing beside a relay that withholds DMs, or that cannot be read."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from arbiter.agents.werewolf import ArbiterError, Client, dms
from arbiter.agents.werewolf.host import Host
from arbiter.agents.werewolf.host_relays import Patience
from arbiter.relay.socket import RelayError
from arbiter.service import checkup
from engine.nip04 import DM
from engine.werewolf.protocol import ANNOUNCEMENT
from tests.support.relay import FaultyRelay
from tests.support.tables import (
    announced,
    host_on,
    save_state,
    settings,
    sign_up,
)
from tests.support.waiting import eventually
from tests.support.werewolf import Game

REASON = "relay needs serviceUrl to be configured"


@pytest.fixture
async def strfry():
    """As it is by default."""
    async with FaultyRelay(withhold_dms=True, fail_auth=True) as running:
        yield running


@asynccontextmanager
async def hosting(game, *relays, wait_s=60):
    """Run the host from the state of `game`, as after a restart."""
    await save_state(game)
    host = Host(game.host, game.id, [relay.url for relay in relays], 0, patience=Patience(wait_s, 0.05))
    task = asyncio.create_task(host.run(60))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


def night_that_has_run_out():
    """Everyone has acted, and the host has yet to close it."""
    game = Game(5, start=time.time() - 3600)
    for player in game.table.owing(game.phase):
        game.act(player, game.who("villager")[0])
    return game


async def test_doctor_gives_the_relays_reason(strfry):
    finding, _ = await checkup.check_relay(strfry.url, 0)
    assert finding.level == "warning" and REASON in finding.text and "Werewolf" in finding.text
    strfry.fail_auth = False
    assert (await checkup.check_relay(strfry.url, 0))[0].level == "ok"
    assert not strfry.published


def test_a_passing_refusal_is_no_denial():
    assert dms.is_denial("ERROR: auth-required: sign in first")
    assert not dms.is_denial("rate-limited: slow down")
    assert not dms.is_denial("ERROR: error: shutting down")


async def test_no_roles_are_dealt_where_nobody_could_read_them(relay, strfry):
    await host_on(relay.url, strfry.url).open(settings())
    sign_up(strfry)
    for deal in (host_on(strfry.url).start(), host_on(strfry.url).run(60)):
        with pytest.raises(ArbiterError, match=REASON):
            await deal
    assert announced(strfry) == ["open"] and not strfry.of_kind(DM)


async def test_a_night_that_cannot_be_heard_stops_the_host_with_the_reason(strfry):
    game = night_that_has_run_out()
    strfry.add(*game.events)
    async with hosting(game, strfry) as task:
        with pytest.raises(ArbiterError, match=REASON):
            await asyncio.wait_for(task, 10)
    assert not strfry.published


async def test_a_night_does_not_wait_for_a_relay_that_withholds_dms(relay, strfry):
    game = night_that_has_run_out()
    for each in (relay, strfry):
        each.add(*game.events)
    async with hosting(game, relay, strfry):
        await eventually(lambda: "day-1" in announced(relay), 10)
    assert game.who("villager")[0] in relay.of_kind(ANNOUNCEMENT)[-2].content


async def test_a_relay_that_has_served_dms_and_then_stops_is_waited_for(relay, strfry, caplog):
    game = Game(5, start=time.time() - 60)
    strfry.fail_auth = False
    async with hosting(game, relay, strfry):
        await eventually(lambda: any("authors" in wanted for (wanted, *_) in strfry.requests))
        strfry.fail_auth = True
        strfry.hang_up()
        await eventually(lambda: relay.push(game.events[0]) or f"s for {strfry.url}" in caplog.text, 10, 0.3)


async def test_a_dm_that_only_a_withholding_relay_took_is_not_sent(relay, strfry):
    relay.refuse = lambda event: "rate-limited: later" if event.kind == DM else None
    await host_on(relay.url, strfry.url).open(settings())
    sign_up(relay)
    with pytest.raises(RelayError, match="no relay that serves DMs"):
        await host_on().start()

    game = Game(5, start=time.time() - 60)
    relay.add(*game.events)
    async with Client([relay.url, strfry.url], game.keys[game.who("wolf")[0]], spacing_s=0) as client:
        with pytest.raises(RelayError, match="no relay that serves DMs"):
            await client.act(game.id, game.who("seer")[0])


def killed_after_sending_night_one(holder, other):
    """Only `holder` got the announcement, and the host did not live to note that."""
    game = Game(5, start=time.time() - 100)
    night = game.announced("phase", "night-1")
    game.moderator.state.delivered -= 1
    game.moderator.state.relays = [holder.url, other.url]
    holder.add(*game.events)
    other.add(*(event for event in game.events if event != night))
    return game, night


async def test_a_phase_is_not_signed_again_while_the_relay_that_holds_it_is_down(relay):
    async with FaultyRelay() as holder:
        game, night = killed_after_sending_night_one(holder, relay)
    async with hosting(game, holder, relay, wait_s=0.2):
        await eventually(lambda: "night-1" in announced(relay))
    assert relay.of_kind(ANNOUNCEMENT)[-1] == night


async def test_nor_when_that_relay_is_no_longer_given(relay):
    async with FaultyRelay() as holder:
        game, night = killed_after_sending_night_one(holder, relay)
        async with hosting(game, relay):
            await eventually(lambda: "night-1" in announced(relay))
    assert relay.of_kind(ANNOUNCEMENT)[-1] == night


async def test_a_relay_that_comes_back_without_the_phase_lets_it_be_signed_afresh(relay, caplog):
    async with FaultyRelay() as late:
        game, night = killed_after_sending_night_one(FaultyRelay(), relay)
        game.moderator.state.relays = [late.url, relay.url]
        await late.stop()
        async with hosting(game, late, relay):
            await eventually(lambda: "Waiting up to" in caplog.text, 10)
            await late.listen()
            await eventually(lambda: "night-1" in announced(relay))
    assert relay.of_kind(ANNOUNCEMENT)[-1].created_at > night.created_at + 60
