"""The examples in /SKILL.md, run as the real service serves them."""

import asyncio
import json
import os
import re
import shlex
import time
from pathlib import Path

import aiohttp
from mcp import Client, StdioServerParameters

from arbiter.keys import Key
from engine.evidence import DAY_S
from tests.support.matches import BLACK_WINS, Match
from tests.support.service import ARBITER, ROOT, Service


def examples(skill, language):
    return re.findall(rf"```{language}\n(.*?)```", skill, re.S)


async def test_the_examples_work(relay, tmp_path):
    command = tmp_path / "arbiter"
    command.write_text(f'#!/bin/sh\nexec {shlex.join(ARBITER)} "$@"\n')
    command.chmod(0o700)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    place = {"cwd": tmp_path, "env": environment}
    async with Service(tmp_path, "--relay", relay.url, "--no-witness") as service:
        async with aiohttp.ClientSession() as session, session.get(f"{service.url}/SKILL.md") as response:
            skill = await response.text()

        script = "\n".join(examples(skill, "sh"))
        shell = await asyncio.create_subprocess_exec(
            "sh", "-ec", script, stdout=asyncio.subprocess.PIPE, **place
        )
        output, _ = await shell.communicate()
        assert shell.returncode == 0 and b"Sent h8 as ply 1" in output and output.count(b'{"items":[]') == 3

        [registration] = examples(skill, "json")
        started_by = json.loads(registration)["mcpServers"]["arbiter"]
        async with Client(StdioServerParameters(**started_by, **place)) as tools:
            listed = await tools.call_tool("gomoku_list", {"player": "me"})
            assert len(listed.structured_content["matches"]) == 1
            assert not (await tools.call_tool("arbiter_ratings", {})).is_error

        await run_the_agent(*examples(skill, "js"), relay, service, tmp_path)


async def run_the_agent(source, relay, service, folder):
    (folder / "node_modules").symlink_to(Path(__file__).with_name("node_modules"))
    (folder / "agent.mjs").write_text(source.replace("SPACING_MS = 3000", "SPACING_MS = 100"))
    me, now = Key.load(folder / "agent.key"), time.time()
    nearly_won = Match(["a1", "h8", "a2", "h9", "a3", "h10", "a4", "h11"], now - 1000, me)
    overdue, unsigned = Match(["h8"], now - 2 * DAY_S, me), Match(BLACK_WINS, now - 2 * DAY_S, me)
    unsigned.result(me, "first")
    invited = Match((), now - 100, accepted=False, invite=me.pubkey)
    relay.add(*nearly_won.events, *overdue.events, *unsigned.events, *invited.events)
    await service.match(invited.id, status="open")

    agent = await asyncio.create_subprocess_exec("node", "agent.mjs", cwd=folder)
    try:
        await service.match(invited.id, second=me.pubkey)
        await service.match(overdue.id, settled_by="timeout")
        await service.match(unsigned.id, claimed=True)
        nearly_won.moves.append("a5")
        await service.match(nearly_won.id, moves=nearly_won.moves)
        relay.add(nearly_won.result(nearly_won.white, "first", at=time.time()))
        await service.match(nearly_won.id, settled_by="agreement")
    finally:
        agent.kill()
        await agent.wait()
