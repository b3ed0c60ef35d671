"""The host over a relay: resuming, refusals, and whole games with bots."""

import asyncio
import json
import time
from collections import Counter
from itertools import pairwise

import pytest

from arbiter.agents.folder import state_home
from arbiter.agents.werewolf.host import Host
from arbiter.agents.werewolf.host_relays import HostRelays, Patience
from arbiter.agents.werewolf.playing import play_bots
from arbiter.demo import werewolf as demo
from arbiter.errors import ArbiterError
from engine import games
from engine.evidence import Evidence
from engine.nip04 import DM
from engine.werewolf.judge import judge
from engine.werewolf.protocol import ANNOUNCEMENT
from engine.werewolf.rating import result_of
from engine.werewolf.rules import Table
from tests.support.relay import FaultyRelay
from tests.support.tables import (
    HOST,
    announced,
    host_on,
    save_state,
    settings,
    sign_up,
    verdict_on,
)
from tests.support.waiting import eventually, free_port
from tests.support.werewolf import Game, codes


class Killed(BaseException):
    pass


async def test_a_host_killed_before_and_after_every_send_says_everything_once(relay):
    await host_on(relay.url).open(settings(max_strikes=1))
    sign_up(relay)
    attempts = Counter()

    class DyingRelays(HostRelays):
        async def _send(self, event):
            gist = event.content if event.kind == DM else json.loads(event.content)["type"]
            attempts[gist] += 1
            if attempts[gist] == 1:
                raise Killed
            await super()._send(event)
            if attempts[gist] == 2:
                raise Killed

    class DyingHost(Host):
        def _host_relays(self):
            return DyingRelays(self._load(), self.relays, self._folder, Patience())

    for _ in range(2 * 10):
        with pytest.raises(Killed):
            await DyingHost(HOST, "moon", [], 0).run(60)
    events = await host_on().run(60)

    assert announced(relay) == ["open", "start", "night-1", "result", "end", "reveal"]
    assert len(relay.of_kind(DM)) == 5 and verdict_on(relay).ok
    assert {event.id for event in events} == set(relay.events)


async def test_a_phase_that_was_signed_long_ago_and_never_sent_gets_its_full_time(relay):
    game = Game(5, start=time.time() - 3600)
    game.moderator.state.delivered -= 1
    relay.add(*(event for event in game.events if event != game.announced("phase", "night-1")))
    await save_state(game)

    hosting = asyncio.create_task(Host(game.host, game.id, [relay.url], 0).run(60))
    await eventually(lambda: "night-1" in announced(relay))
    hosting.cancel()
    await asyncio.wait([hosting])
    assert announced(relay) == ["open", "start", "night-1"]
    assert relay.of_kind(ANNOUNCEMENT)[-1].created_at > game.now + 3000


@pytest.mark.parametrize("ways", [{"withhold_dms": True, "require_auth": True}, {"hides_dms": True}])
async def test_bots_finish_a_game_on_a_relay_that_serves_dms_only_after_a_sign_in(ways):
    async with FaultyRelay(**ways) as relay:
        await host_on(relay.url).open(settings(phase_secs=2))
        bots = play_bots("moon", [None] * 5, [relay.url], None, 0)
        events, views = await asyncio.gather(host_on().run(60), bots)
    verdict = judge(HOST.pubkey, "moon", Evidence(events, int(time.time())))
    assert verdict.ok and verdict == verdict_on(relay)
    assert {view.me: view.role for view in views} == verdict.roles
    assert len({len(dm.content) for dm in relay.of_kind(DM)}) == 1, "a DM's length gives a role away"


async def test_too_few_sign_ups_cancel_the_game_although_one_relay_is_down(relay):
    await host_on(relay.url, f"ws://127.0.0.1:{free_port()}").open(settings(signup_s=1))
    sign_up(relay, 4)
    await host_on(patience=Patience(0.1, 0.1)).run(60)
    assert announced(relay) == ["open", "cancel"]


async def test_the_host_outlasts_an_outage_and_a_cancel_ends_its_loop(relay, caplog):
    await host_on(relay.url).open(settings(phase_secs=600))
    sign_up(relay, 7)
    await relay.stop()
    hosting = asyncio.create_task(host_on().run(1))
    await eventually(lambda: "Trying again" in caplog.text)
    await relay.listen()
    await eventually(lambda: "night-1" in announced(relay))
    await host_on().cancel("enough")
    await hosting
    assert (verdict_on(relay).status, len(verdict_on(relay).players)) == ("cancelled", 5)


async def test_a_relay_that_refuses_dms_stops_the_host_but_not_its_cancel(relay):
    await host_on(relay.url).open(settings())
    sign_up(relay)
    relay.refuse = lambda event: "blocked: unknown key" if event.kind == DM else None
    with pytest.raises(ArbiterError, match="blocked: unknown key"):
        await host_on().run(60)
    await host_on().cancel("no DMs")
    assert announced(relay) == ["open", "start", "cancel"]


async def test_a_refused_open_is_sent_again_and_not_signed_again(relay):
    relay.refuse = lambda event: "blocked: not now"
    with pytest.raises(ArbiterError, match="not now"):
        await host_on(relay.url).open(settings())
    relay.refuse = lambda event: None
    await host_on(relay.url).open(settings(test=True))
    assert len({event.id for _, event in relay.published}) == len(relay.events) == 1


async def test_the_spacing_holds_across_commands_and_both_of_the_hosts_keys(relay):
    await host_on(relay.url, spacing_s=0.2).open(settings())
    sign_up(relay)
    await host_on(spacing_s=0.2).start()
    await host_on(spacing_s=0.2).cancel("enough")
    times = [at for at, _ in relay.published]
    assert len(times) == 8 and min(b - a for a, b in pairwise(times)) >= 0.19


async def test_the_state_is_private_and_a_bad_one_is_explained(relay):
    await host_on(relay.url).open(settings())
    path = state_home() / HOST.pubkey / "werewolf-moon.json"
    assert path.stat().st_mode & 0o777 == 0o600
    damaged = path.read_text()[:200], "[]", '{"format":"1"}'
    for text, cause in (('{"format":2}', "upgrade"), *((each, "damaged") for each in damaged)):
        path.write_text(text)
        with pytest.raises(ArbiterError, match=cause):
            await host_on().run(60)


async def test_the_demo_has_an_honest_game_and_a_cheat(relay):
    await demo.play_demo_games(relay.url, phase_s=2)
    honest, cheated = (
        games.GAMES["werewolf"].verdict(games.split_ref(name)[1], Evidence(events, int(time.time())))
        for name, events in games.group_by_game(relay.events.values())
    )
    assert (honest.status, cheated.status) == ("verified", "failed")
    assert "winner" in codes(cheated)
    assert {Table(cheated.roles, cheated.alive).winner, cheated.announced_winner} == {"village", "wolves"}
    assert all(game.listed and not game.test and len(game.names) == 6 for game in (honest, cheated))


async def test_bots_fill_the_table_at_the_deadline_and_play_on_after_a_restart(relay):
    await host_on(relay.url).open(settings(signup_s=0, phase_secs=3, discussion_secs=1, host_bots=True))
    hosting = asyncio.create_task(host_on().run(60))
    await eventually(lambda: "start" in announced(relay))
    hosting.cancel()
    await asyncio.wait([hosting])
    await host_on().run(60)
    verdict = verdict_on(relay)
    assert (
        verdict.ok and len(verdict.names) == 5 and verdict.timeline[1].votes and verdict.timeline[1].speeches
    )
    assert verdict.settings.host_bots and "bots" in verdict.settings.note and "test" in result_of(verdict)
