"""Players written with nostr-tools, our host in a process that gets killed, and the running service."""

import asyncio
import json
import subprocess
import time
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import pytest

from arbiter.agents.werewolf.handin import write_game
from tests.support.matches import key
from tests.support.relay import FaultyRelay
from tests.support.service import ARBITER, Service, run_arbiter
from tests.support.waiting import eventually
from tests.support.werewolf import Game

PLAYERS = Path(__file__).with_name("werewolf_players.mjs")
HOST = key("host")


@contextmanager
def running(*command):
    """A process, which gets SIGKILL if it is still there at the end."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


async def verdict_when(service, host, game_id, holds):
    async def fitting_verdict():
        verdict = await service.get(f"/api/v1/werewolf/{host.pubkey}/{game_id}")
        return verdict if verdict and holds(verdict) else None

    return await eventually(fitting_verdict, 90, 0.1)


@pytest.mark.parametrize("withheld", [False, True], ids=["our own relay", "a relay that withholds DMs"])
async def test_a_game_is_verified_although_its_host_was_killed_twice(tmp_path, withheld):
    HOST.save(tmp_path / "host.json")
    async with AsyncExitStack() as stack:
        relay = await stack.enter_async_context(FaultyRelay(withhold_dms=True)) if withheld else None
        service = await stack.enter_async_context(
            Service(tmp_path, *(["--relay", relay.url] if relay else []))
        )
        as_host = [
            "moon",
            "--sk-file",
            tmp_path / "host.json",
            "--relay",
            service.relay_url,
            "--pace",
            0.3,
        ]
        loop = ["werewolf", "loop", *as_host, "--out", tmp_path / "game.json"]
        loop += ["--arbiter", service.url] if withheld else []

        opened = await run_arbiter("werewolf", "open", *as_host, "--max", 5, "--phase-secs", 5)
        assert opened.returncode == 0, opened.stderr
        players = stack.enter_context(running("node", PLAYERS, service.relay_url, "moon", 5))
        for moment in (lambda verdict: verdict["players"], lambda verdict: verdict["timeline"]):
            with running(*ARBITER, *loop):  # Killed while it deals, and again in the first night.
                await verdict_when(service, HOST, "moon", moment)
        finished = await run_arbiter(*loop)
        assert finished.returncode == 0, finished.stderr

        verdict = await verdict_when(service, HOST, "moon", lambda verdict: verdict["ok"])
        output, _ = await asyncio.to_thread(players.communicate, timeout=30)
        evidence = await service.get(f"/api/v1/werewolf/{HOST.pubkey}/moon/evidence")

    told = [json.loads(line) for line in output.splitlines()]
    assert {player["me"]: player["role"] for player in told} == verdict["roles"]
    assert any(player["seerResults"] for player in told)
    assert all(
        any(period[part] for period in verdict["timeline"]) for part in ("speeches", "votes", "actions")
    )
    announced = [json.loads(event["content"]) for event in evidence["events"] if event["kind"] == 4410]
    assert len({(each["type"], each.get("phase")) for each in announced}) == len(announced)

    offline = await run_arbiter("verify", "--json", tmp_path / "game.json")
    assert (offline.returncode, json.loads(offline.stdout)["timeline"]) == (0, verdict["timeline"])


async def test_submit_turns_an_unverifiable_game_into_a_verified_one(tmp_path):
    game = Game(start=time.time() - 7200).finish()
    game.host.save(tmp_path / "host.json")
    path = write_game(tmp_path / "game.json", game.host.pubkey, game.id, game.events)
    async with FaultyRelay(withhold_dms=True) as relay:
        relay.add(*game.events)
        async with Service(tmp_path, "--relay", relay.url) as service:
            await verdict_when(
                service, game.host, game.id, lambda verdict: verdict["status"] == "unverifiable"
            )
            result = await run_arbiter(
                "werewolf", "submit", path, "--arbiter", service.url, "--sk-file", tmp_path / "host.json"
            )
            assert result.returncode == 0, result.stderr
            await verdict_when(service, game.host, game.id, lambda verdict: verdict["ok"])
            for wanted in await eventually(lambda: requests_for_dms(relay)):
                assert wanted["kinds"] == [4] and {"authors", "#p"} & set(wanted)


def requests_for_dms(relay):
    return [wanted for filters in relay.requests for wanted in filters if 4 in wanted.get("kinds", [])]
