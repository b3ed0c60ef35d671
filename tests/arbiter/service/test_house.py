"""`serve --house`, and a newcomer who wants a rank."""

import re

import aiohttp

from arbiter.agents.gomoku.levels import LEVELS
from arbiter.keys import Key
from tests.support.cli import arbiter
from tests.support.service import ROOT, Service, run_arbiter


async def test_one_command_gives_a_newcomer_a_proven_rank_that_outlasts_the_bots(tmp_path, monkeypatch):
    """With the manual's commands, and a player that is all but sure to score."""
    manual = (ROOT / "docs/playing.md").read_text(encoding="utf-8")
    serve, _keygen, bot = (line.split() for line in re.findall(r"^\$ arbiter (.*)", manual, re.M)[:3])
    monkeypatch.chdir(tmp_path)
    me = Key.generate()
    me.save(tmp_path / "me.json")
    async with Service(tmp_path, *serve[1:], house_niceness=0) as service:
        relay = re.search(r"^Relays +(\S+)", service.log, re.M)[1]
        bots = (await service.get("/api/v1/house"))["items"]
        assert [(bot["level"], bot["rating"]) for bot in bots] == [
            (n, each.rating) for n, each in LEVELS.items()
        ]

        played = await run_arbiter(*bot, "--relay", relay, "--player", "house:2")
        assert re.findall(r" as (\w+) against", played.stdout) == ["Black", "White"] * 6
        row = (await service.get(f"/api/v1/players/{me.pubkey}"))["ratings"]["gomoku"]
        assert row["games"] == 12 and row["rank"] and row["proven_rank"]
        assert f"Rank   {row['proven_rank']} by proven rating ({row['proven']})" in played.stdout
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            page = await session.get(re.search(r"^Page +(\S+)", played.stdout, re.M)[1])
            assert "(house 3)" in await page.text()
    assert "Traceback" not in service.log

    async with Service(tmp_path) as service:
        assert (await service.get("/api/v1/house"))["items"] == []
        assert (await service.get(f"/api/v1/players/{me.pubkey}"))["ratings"]["gomoku"]["proven"] == row[
            "proven"
        ]


def test_a_dry_run_has_no_residents(tmp_path):
    result = arbiter("serve", "--data", tmp_path, "--house", "--dry-run")
    assert result.exit_code == 2 and "--house cannot go with --dry-run" in result.stderr
