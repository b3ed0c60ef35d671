import re
import shlex
import subprocess
import sys

import aiohttp
import pytest

from tests.support.cli import arbiter
from tests.support.service import ARBITER, ROOT, Service, is_running, run_arbiter
from tests.support.waiting import eventually, free_port


async def test_the_demo_rules_on_its_bots_and_on_the_line_that_it_prints(tmp_path):
    async with Service(tmp_path, command=[*ARBITER, "demo"]) as demo:
        await eventually(lambda: demo.log.count("Gomoku ruling:") >= 6, 90, 0.5)
        assert "blocks the five.\n  Gomoku ruling: Black wins with five in a row after 9 plies" in demo.log
        assert "claimed a timeout.\n  Gomoku ruling: Black wins on time after 5 plies" in demo.log

        pasted = await run_arbiter(
            *shlex.split(re.search(r"^ +arbiter (demo dispute .*)", demo.log, re.M)[1])
        )
        assert '"result":"first","reason":"five","plies":9' in pasted.stdout
        match_id = re.search(rf"{demo.url}/matches/(\w+)", pasted.stdout)[1]
        await demo.match(match_id, settled_by="ruling")

        async def both_werewolf_games():
            games = (await demo.get("/api/v1/werewolf"))["items"]
            return sorted(game["status"] for game in games) == ["failed", "verified"]

        await eventually(both_werewolf_games, 120, 0.5)
        (cheat,) = (await demo.get("/api/v1/werewolf?status=failed"))["items"]
        verdict = await demo.get(f"/api/v1/werewolf/{cheat['host']}/{cheat['id']}")
        assert "winner" in [problem["code"] for problem in verdict["problems"]]
        assert len((await demo.get("/api/v1/house"))["items"]) == 5
        children = demo.children()
    assert not any(map(is_running, children.values()))
    assert "Traceback" not in demo.log


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--moves", "h8,h8"], "already has a stone"),
        (["--moves", "h8,z9"], "not a point"),
        (["--moves", "h8,a1"], "add --timeout"),
        (["--moves", "h8,resign"], "start `arbiter demo` first"),
    ],
)
def test_a_dispute_that_cannot_be_staged_says_why(arguments, cause):
    result = arbiter("demo", "dispute", "--relay", f"ws://127.0.0.1:{free_port()}", *arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.installed
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_the_demo_publishes_a_ruling_when_installed_elsewhere(tmp_path, source):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", requirement], check=True)

    async with Service(tmp_path, command=[tmp_path / "venv/bin/arbiter", "demo"], cwd=tmp_path) as demo:
        await eventually(lambda: "signed by npub" in demo.log, 90, 0.5)
        async with aiohttp.ClientSession() as session:
            page = await session.get(
                re.search(rf"{demo.url}/matches/\w+", demo.log)[0], raise_for_status=True
            )
            stylesheet = re.search(r'href="([^"]+\.css[^"]*)"', await page.text())[1]
            await session.get(demo.url + stylesheet, raise_for_status=True)
