"""The commands that play a whole game."""

import asyncio
import re
from pathlib import Path

import pytest

from arbiter.keys import Key
from engine.werewolf.protocol import SIGN_UP
from tests.support.cli import arbiter
from tests.support.waiting import eventually

PAGE = (Path(__file__).parents[4] / "docs/werewolf.md").read_text()


def test_the_agent_in_the_docs_spars_and_the_story_is_told(tmp_path):
    (source,) = (each for each in re.findall("```python\n(.*?)```", PAGE, re.DOTALL) if "def speak" in each)
    (tmp_path / "agent.py").write_text(source, "utf-8-sig", newline="\r\n")
    result = arbiter("werewolf", "spar", tmp_path / "agent.py", "--players", "5", "--phase-secs", "3")
    assert (
        result.exit_code == 0 and "every result recomputes" in result.stdout and ' says: "' in result.stdout
    )
    assert (
        re.search(r"Agent \(\w+\) was a \w+, and (won|lost)\.$", result.stdout)
        and "raised" not in result.stderr
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [("def speak(view): ...", "lacks vote and act"), ("def speak(", "SyntaxError"), (None, "cannot load")],
)
def test_a_file_that_is_no_agent_gets_one_line(tmp_path, source, cause):
    if source:
        (tmp_path / "agent.py").write_text(source)
    result = arbiter("werewolf", "spar", tmp_path / "agent.py")
    assert result.exit_code == 2 and cause in result.stderr and result.stderr.count("\n") == 1


async def test_bots_keep_their_keys_and_names_from_game_to_game(werewolf, relay):
    tables = []
    for game_id in ("one", "two"):
        await werewolf("host", "open", game_id)
        bots = asyncio.create_task(werewolf(0, "bot", game_id, "--count", "3", "--keys", "kept"))
        await eventually(lambda: len(relay.of_kind(SIGN_UP)) == 3 * (len(tables) + 1))
        await werewolf("host", "cancel", game_id)
        assert "cancelled" in await bots
        tables.append({(event.pubkey, event.content) for event in relay.of_kind(SIGN_UP)[-3:]})
    assert tables[0] == tables[1] and (Key.load("kept/birch.json").pubkey, '{"name":"Birch"}') in tables[0]
