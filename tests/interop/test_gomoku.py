"""The running service on nostr-sdk's relay, met by a nostr-tools player and by the manual's reader."""

import asyncio
import json
import os
import re
import signal
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest

from arbiter.agents.gomoku import Client, HousePlayer
from tests.support.matches import key
from tests.support.sdk_relay import sdk_relay
from tests.support.service import Service
from tests.support.waiting import eventually

PLAYER = Path(__file__).with_name("gomoku_player.mjs")
MANUAL = (Path(__file__).parents[2] / "docs/playing.md").read_text(encoding="utf-8")
BOT = key("bot")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.M | re.S)


@pytest.fixture
async def relay_url():
    async with sdk_relay() as url:
        yield url


@pytest.fixture
async def service(relay_url, tmp_path):
    async with Service(tmp_path, "--relay", relay_url, "--dispute-wait", 0) as running:
        yield running


@pytest.fixture
def started(relay_url, tmp_path):
    """Starts a program in an empty folder, and ends it and its children if it is still there at the end."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"ARBITER_RELAY": relay_url, "PATH": path, "no_proxy": "127.0.0.1"}

    @asynccontextmanager
    async def start(*command):
        process = await asyncio.create_subprocess_exec(
            *command, stdout=asyncio.subprocess.PIPE, cwd=tmp_path, env=environment, start_new_session=True
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                await process.wait()

    return start


async def output_of(starting):
    async with starting as process, asyncio.timeout(150):
        output, _ = await process.communicate()
    assert process.returncode == 0, output
    return output.decode()


async def test_a_nostr_tools_player_lies_to_the_house_player_and_is_overruled(service, relay_url, started):
    async with Client([relay_url], BOT, spacing_s=0) as client:
        house = asyncio.create_task(HousePlayer(client, seed=1).run())
        try:
            found = json.loads(await output_of(started("node", PLAYER, relay_url, BOT.pubkey)))
        finally:
            house.cancel()
            with suppress(asyncio.CancelledError):
                await house
    assert found["ruling"] == {"author": service.pubkey, "is_signed": True, "is_true": True}
    assert found["opponent_told_the_truth"]
    verdict = await service.match(found["match"], settled_by="ruling", moves=found["moves"], ignored=[])
    assert verdict["outcome"]["result"] == found["winner"]
    assert sorted(result["grade"] for result in verdict["results"]) == ["right", "wrong-result"]


async def test_the_manuals_examples_print_what_it_says(service, relay_url, started):
    script = "".join(blocks("sh")).replace("http://127.0.0.1:8080", service.url)
    _first_agent, program = blocks("python")
    outputs = await asyncio.gather(
        output_of(started("bash", "-eo", "pipefail", "-c", script)),
        output_of(started(sys.executable, "-c", program.replace("ws://127.0.0.1:7447", relay_url))),
    )
    printed = "".join(outputs)
    assert [text for text in blocks("text") if text not in printed] == []
    assert "The challenge is waiting for the invited player." in printed
    assert '"our_rulings":[{' in printed


async def test_the_bot_accepts_an_invitation_and_stops_on_sigterm(relay_url, started, tmp_path):
    BOT.save(tmp_path / "bot.json")
    command = ["arbiter", "gomoku", "bot", "--sk-file", "bot.json"]
    async with started(*command) as bot, Client([relay_url], key("guest")) as guest:
        match = (await guest.challenge(BOT.pubkey)).match

        async def is_accepted():
            return (await guest.show(match)).second == BOT.pubkey

        await eventually(is_accepted, every_s=0.3)
        bot.terminate()
        assert await bot.wait() == 0
