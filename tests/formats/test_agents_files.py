"""The key file and the agents' state files as each release wrote them. These files never change."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec import to_builtins

from arbiter.agents.folder import KeyFolder
from arbiter.agents.gomoku import Client, Key, Refusal
from arbiter.agents.werewolf import state
from arbiter.agents.werewolf.host import Host
from engine.werewolf.protocol import ANNOUNCEMENT
from tests.support.matches import key

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/agents"))
AGENT = key("agent")


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "released")


def test_there_are_samples():
    assert FOLDERS


def test_a_key_file_opens(folder):
    assert Key.load(folder / "key.json").secret == AGENT.secret


async def test_a_journal_carries_its_match_to_a_relay_that_has_none_of_it(folder, relay):
    (path,) = folder.glob("agents/*/gomoku-*.json")
    saved = json.loads(path.read_text())
    match = path.stem.removeprefix("gomoku-")
    now = saved["read_at"] + 60
    async with Client(
        [relay.url], AGENT, clock=lambda: now, spacing_s=0, journal=folder / "agents"
    ) as client:
        assert (await client.show(match)).moves == ["h8", "a1", "i8"]
        with pytest.raises(Refusal, match="you signed i8 for ply 3"):
            await client.move(match, "j8")
    assert to_builtins([event for _, event in relay.published]) == saved["signed"]
    assert json.loads(path.read_text())["seen"] == saved["seen"]


async def test_a_hosts_state_opens_whole_and_its_game_goes_on(folder, relay):
    (path,) = folder.glob("agents/*/werewolf-moon.json")
    saved = json.loads(path.read_text())
    opened = to_builtins(state.load(KeyFolder(folder / "agents", AGENT.pubkey, 0), "moon"))
    assert {name: opened[name] for name in saved} == saved
    await Host(AGENT, "moon", [relay.url], 0, folder / "agents").cancel("enough")
    assert [json.loads(event.content)["type"] for event in relay.of_kind(ANNOUNCEMENT)] == ["cancel"]
