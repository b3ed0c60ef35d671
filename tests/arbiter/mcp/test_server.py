import asyncio
import json
import time
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from engine import jsontext
from engine.gomoku.protocol import MOVE
from tests.arbiter.mcp.calling import ME, staged, tools_on
from tests.support.matches import key
from tests.support.relay import FaultyRelay
from tests.support.waiting import free_port


async def test_without_a_key_it_only_reads(relay):
    match = staged(relay, ["h8", "a1"])
    async with tools_on(relay.url, None) as call:
        assert all(tool.annotations.read_only_hint for tool in call.tools)
        assert not {"gomoku_move", "gomoku_wait", "werewolf_join"} & {tool.name for tool in call.tools}
        text, fields = await call("gomoku_show", match=match.id)
        assert " 8 . . . . . . . X ." in text and " 1 O ." in text and fields["board"] in text
        assert json.loads(jsontext.dumps(match.verdict(time.time()))).items() <= fields.items()
        await call("gomoku_list", player="me", fails=True)
    assert len(relay.events) == len(match.events)


async def test_every_argument_is_described_and_the_manual_lists_every_tool(relay):
    manual = (Path(__file__).parents[3] / "docs/mcp.md").read_text()
    async with tools_on(relay.url) as call:
        for tool in call.tools:
            assert tool.description and f"`{tool.name}`" in manual
            assert all(schema["description"] for schema in tool.input_schema["properties"].values())


async def test_a_relays_password_and_token_are_not_shown():
    async with TestServer(web.Application()) as refusing:
        for port in (refusing.port, free_port()):
            async with tools_on(f"ws://user:hunter2@127.0.0.1:{port}/hunter3?token=hunter4") as call:
                text, fields = await call("gomoku_challenge", fails=True)
            assert f"ws://127.0.0.1:{port}" in text and "hunter" not in text + json.dumps(fields)


async def test_each_tool_says_what_it_does_to_the_world(relay):
    async with tools_on(relay.url) as call:
        hints = {tool.name: tool.annotations for tool in call.tools}
    changing = {name for name, each in hints.items() if not each.read_only_hint}
    assert changing == {
        *(f"gomoku_{verb}" for verb in ("challenge", "accept", "play", "wait", "move", "finish")),
        *(f"werewolf_{verb}" for verb in ("join", "say", "vote", "act")),
    }
    destructive = {name for name, each in hints.items() if each.destructive_hint is not False}
    assert destructive == {"gomoku_finish", "werewolf_vote", "werewolf_act"}
    repeating = {name for name, each in hints.items() if not each.idempotent_hint}
    assert repeating == {"gomoku_challenge", "werewolf_say", "werewolf_vote", "werewolf_act"}


@pytest.mark.parametrize(
    ("tool", "arguments", "culprit"),
    [
        ("gomoku_challenge", {"invtie": key(1).pubkey}, "`invtie`: it takes invite"),
        ("gomoku_list", {"limit": 0}, "`limit`"),
        ("gomoku_move", {"match": "0" * 64}, "`point`"),
        ("gomoku_move", {"match": None, "point": "h8"}, "`match`"),
    ],
)
async def test_a_bad_argument_is_named_and_nothing_is_published(relay, tool, arguments, culprit):
    async with tools_on(relay.url) as call:
        text, fields = await call(tool, **arguments, fails=True)
    assert culprit in text and fields["why"] == "bad-argument" and not relay.published


@pytest.mark.parametrize("nothing", ["", None])
async def test_an_empty_optional_argument_is_absent(relay, nothing):
    match = staged(relay, ["h8"], white=ME)
    async with tools_on(relay.url) as call:
        _, fields = await call("gomoku_list", limit=nothing, status=nothing, player=nothing)
        assert [each["id"] for each in fields["matches"]] == [match.id]
        assert (await call("gomoku_wait", timeout_s=nothing, invitations=nothing))[1]["items"]
        assert "Sent h9" in (await call("gomoku_move", match=match.id, point="h9", ply=nothing))[0]


async def test_one_deadline_ends_a_long_wait_and_a_call_to_a_silent_relay(relay):
    match = staged(relay, ["h8"], black=ME)
    async with asyncio.timeout(30), tools_on(relay.url, call_s=4) as call:
        assert (await call("gomoku_play", match=match.id, timeout_s=3600))[1]["reply"] is None
    async with FaultyRelay(is_mute=True) as mute, tools_on(mute.url, call_s=0.2) as call:
        text, _ = await call("gomoku_show", match=match.id, fails=True)
        assert "not done in 0.2 s" in text and "Call it again" in text
        assert "may have arrived" in (await call("gomoku_accept", match=match.id, fails=True))[0]


async def test_a_silent_relay_beside_a_good_one_holds_up_no_move(relay):
    match = staged(relay, ["h8"], white=ME)
    async with FaultyRelay(is_mute=True) as mute, tools_on([relay.url, mute.url], call_s=15) as call:
        _, fields = await call("gomoku_move", match=match.id, point="h9")
    assert list(fields["failures"]) == [mute.url] and relay.of_kind(MOVE)[-1].content == "h9"
