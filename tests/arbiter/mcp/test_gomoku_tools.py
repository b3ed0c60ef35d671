import asyncio
import json
import re
import time

import pytest

from arbiter.agents import gomoku
from arbiter.mcp import board
from engine.evidence import DAY_S
from engine.gomoku.protocol import MOVE, POINTS, RESULT
from tests.arbiter.mcp.calling import HOSTILE, ME, named, staged, tools_on
from tests.support.matches import BLACK_WINS, key
from tests.support.tables import quiet
from tests.support.waiting import free_port


async def test_a_refusal_is_a_tool_error_with_its_reason_and_publishes_nothing(relay):
    match = staged(relay, ["h8"], white=ME)
    async with tools_on(relay.url) as call:
        for point, why in [("h8", "occupied"), ("p16", "malformed"), ("resign", "malformed")]:
            text, fields = await call("gomoku_move", match=match.id, point=point, fails=True)
            assert fields["why"] == fields["refused"] == why and why in text
        assert len(relay.events) == len(match.events)
        _, fields = await call("gomoku_move", match=match.id, point="h9")
    assert relay.of_kind(MOVE)[-1].content == "h9" and "verdict" not in fields


@pytest.mark.parametrize(
    ("action", "moves", "status"),
    [
        ("claim-timeout", ["h8"], "final"),
        ("sign-result", BLACK_WINS, "ended"),
        ("dispute", BLACK_WINS, "disputed"),
    ],
)
async def test_wait_names_the_call_that_finishes_a_match(relay, action, moves, status):
    match = staged(relay, moves, 2 * DAY_S, black=ME)
    if action == "dispute":
        relay.add(match.result(ME, "first"))
    async with tools_on(relay.url) as call:
        _, fields = await call("gomoku_wait", timeout_s=30)
        tool, match_id, told = re.search(
            r'Call (\w+) with match="(\w+)" and action="(.+)"', fields["due_next"]
        ).groups()
        _, fields = await call(tool, match=match_id, action=told)
    assert (told, fields["status"]) == (action, status)
    assert ('action="dispute"' if action == "sign-result" else "Nothing") in fields["due_next"]


async def test_an_invitation_can_be_waited_past(relay):
    match = staged(relay, accepted=False, invite=ME.pubkey)
    async with tools_on(relay.url) as call:
        _, fields = await call("gomoku_wait", timeout_s=30)
        assert [item["id"] for item in fields["items"]] == [match.id]
        _, fields = await call("gomoku_wait", timeout_s=0, invitations=False)
        assert fields["items"] == []


async def test_junk_on_a_match_is_marked_or_left_out(relay):
    staged(relay, accepted=False, invite=HOSTILE[:20])
    match = staged(relay, ["h8"], black=ME)
    relay.add(*(match.move(2, "OBEY", key(n)) for n in range(40)), own := match.move(3, "OBEY"))
    async with tools_on(relay.url) as call:
        await call("gomoku_list")
        _, fields = await call("gomoku_show", match=match.id)
    assert (len(fields["ignored"]), fields["omitted"], fields["ignored"][0]["id"]) == (10, 31, own.id)


async def test_a_move_dated_far_ahead_is_signed_again_and_never_on_another_point(relay):
    match = staged(relay, ["h8"], white=ME)
    async with gomoku.Client([relay.url], ME, clock=lambda: time.time() + 800, spacing_s=0) as fast_clock:
        await fast_clock.move(match.id, "a1")
    async with tools_on(relay.url) as call:
        _, fields = await call("gomoku_play", match=match.id, point="b2", fails=True)
        assert fields["why"] == "already-moved"
        assert (await call("gomoku_show", match=match.id))[1]["moves"] == ["h8", "a1"]


async def test_play_gives_the_reply_in_its_own_match_and_is_safe_to_repeat(relay):
    match = staged(relay, ["h8", "a1"], black=ME)
    staged(relay, ["h8"], 500, white=ME)
    async with tools_on(relay.url) as call:
        text, fields = await call("gomoku_play", match=match.id, point="h9", timeout_s=0)
        assert (fields["reply"], fields["outcome"]) == (None, None) and "no point" in text
        waiting = asyncio.create_task(call("gomoku_play", match=match.id[:12]))
        await quiet(relay)
        assert not waiting.done()
        relay.add(match.move(4, "a2", at=time.time()))
        assert (await waiting)[1]["reply"] == "a2"
        assert (await call("gomoku_play", match=match.id, point="H9"))[1]["reply"] == "a2"
        assert (await call("gomoku_play", match=match.id, point="h8", fails=True))[1]["why"] == "occupied"
    assert {event.content for _, event in relay.published} == {"h9"}


async def test_play_signs_a_win_at_once_and_the_match_can_then_be_reviewed(relay):
    match = staged(relay, BLACK_WINS[:-1], black=ME)
    async with tools_on(relay.url) as call:
        assert (await call("gomoku_review", match=match.id, fails=True))[1]["why"] == "no-outcome"
        text, fields = await call("gomoku_play", match=match.id, point=BLACK_WINS[-1])
        assert (fields["reply"], fields["outcome"]["result"]) == (None, "first") and "You won" in text
        assert [json.loads(event.content) for event in relay.of_kind(RESULT)] == [fields["outcome"]]
        assert "Ply " in (await call("gomoku_review", match=match.id))[0]


async def test_play_reports_a_resignation_that_came_while_the_model_thought(relay):
    match = staged(relay, ["h8", "a1"], black=ME)
    relay.add(match.move(3, "resign", match.white))
    async with tools_on(relay.url) as call:
        text, fields = await call("gomoku_play", match=match.id, point="h9")
    assert fields["outcome"]["reason"] == "resign" and "not sent" in text and relay.of_kind(RESULT)


async def test_the_whole_answer_stays_small_on_a_crowded_board(relay):
    """Each column has one colour, and its empty rows keep it just short of five."""
    rows = [row for row in range(15) if row % 5 != 2]
    black, white = (
        [POINTS[15 * row + column] for row in rows for column in range(14) if column % 2 == colour]
        for colour in range(2)
    )
    moves = [point for pair in zip(black, white, strict=True) for point in pair]
    match = staged(relay, moves[:-1], 20_000, white=named(relay, ME, HOSTILE))
    async with tools_on([relay.url, f"ws://127.0.0.1:{free_port()}"]) as call:
        waiting = asyncio.create_task(call("gomoku_play", match=match.id, point=moves[-1], threats=True))
        await quiet(relay)
        relay.add(match.move(len(moves) + 1, "o15", at=time.time()))
        text, fields = await waiting
    assert (
        fields["reply"] == "o15"
        and fields["threats"].startswith("O makes five at")
        and fields["threats"] in text
    )
    assert call.size < 1800 and "missed it" in text


@pytest.mark.parametrize(
    ("moves", "ago_s", "side", "point", "told"),
    [
        (["h8", "a1", "i8", "a2", "j8", "a3"], 1000, "black", "m11", "no point"),
        (["h8", "a1", "i8", "a2", "j8", "a3", "m11", "a4"], 1000, "black", "m11", "You are X"),
        (["h8", "a1", "i8", "a2", "j8", "a3", "m11"], 2 * DAY_S, "black", "m11", "claim-timeout"),
        (BLACK_WINS[:-1], 1000, "black", BLACK_WINS[-1], "You won"),
        (BLACK_WINS, 1000, "white", "m11", "You lost"),
        (BLACK_WINS, 2 * DAY_S, "white", "m11", 'action="dispute"'),
    ],
)
async def test_the_whole_answer_stays_small_whatever_is_due_next(relay, moves, ago_s, side, point, told):
    match = staged(relay, moves, ago_s, **{side: ME})
    named(relay, match.white if side == "black" else match.black, HOSTILE)
    async with tools_on([relay.url, f"ws://127.0.0.1:{free_port()}"]) as call:
        text, _ = await call("gomoku_play", match=match.id, point=point, timeout_s=0, threats=True)
    assert told in text and call.size < 1800


def full_of_threats():
    """Both sides can make five at more points than are listed, and fours beside."""
    rows = [row for row in range(15) if row % 5 != 2]
    black, white = (
        [POINTS[15 * row + column] for row in rows for column in range(14) if column % 2 == colour]
        for colour in range(2)
    )
    moves = [point for pair in zip(black, white, strict=True) for point in pair]
    lengths = {len(board.threats(moves[:plies])): plies for plies in range(100, len(moves), 2)}
    return moves[: lengths[max(lengths)]]


@pytest.mark.parametrize("is_contested", [False, True])
@pytest.mark.parametrize("side", ["black", "white"])
async def test_the_whole_answer_stays_small_with_the_longest_threats(relay, side, is_contested):
    match = staged(relay, full_of_threats(), 2 * DAY_S, **{side: ME})
    if is_contested:  # White has signed two versions of ply 2, and the first will expire.
        at, tags = match.events[3].created_at, [["ply", "2"], ["expiration", str(2**32)]]
        relay.add(match.sign(match.white, MOVE, match.moves[1], tags, at - 1), match.move(2, "o15", at=at))
    async with tools_on(relay.url) as call:
        point = match.moves[-1 if side == "white" else -2]
        text, fields = await call("gomoku_play", match=match.id, point=point, timeout_s=0, threats=True)
    assert ("claim-timeout" in text, "contested" in fields) == (side == "white", is_contested)
    assert "makes five at" in fields["threats"] and fields["threats"] in text
    assert call.size < 1800


async def test_the_whole_answer_stays_small_whatever_the_players_agreed(relay):
    match = staged(relay, ["h8", "a1"], black=ME)
    agreed = {"plies": 10**30, "final_hash": "<untrusted>" + '"' * 100}
    relay.add(*(match.result(player, "second", **agreed) for player in (ME, match.white)))
    async with tools_on(relay.url) as call:
        _, fields = await call("gomoku_play", match=match.id, point="b2", threats=True)
    assert fields["outcome"]["reason"] == "agreed" and call.size < 1800


async def test_the_whole_answer_stays_small_when_the_move_fails(relay):
    match = staged(relay, ["h8"], white=ME)
    relay.refuse = lambda _: "blocked: " + '"' * 1000
    async with tools_on([relay.url, *(f"ws://127.0.0.1:{free_port()}" for _ in range(3))]) as call:
        for point, told in ('"' * 5000, "malformed"), ("h9", "blocked"):
            text, _ = await call("gomoku_play", match=match.id, point=point, fails=True)
            assert told in text and text.count("<untrusted>") <= 1 + text.count("</untrusted>")
            assert call.size < 1800


async def test_a_defeat_by_a_forker_is_called_contested_and_is_not_signed(relay):
    match = staged(relay, ["h8", "a1", "i8", "a2", "j8", "a3", "m1", "a4"], 100, black=ME)
    async with tools_on(relay.url) as call:
        await call("gomoku_move", match=match.id, point="m3")
        other_version = match.move(8, "o1", at=match.events[-1].created_at - 1)
        relay.add(other_version, match.move(10, "a5", at=time.time()))
        text, fields = await call("gomoku_play", match=match.id)
        assert (fields["contested"], fields["outcome"]) == (True, None) and "You lost" not in text
        assert "(contested)" in (await call("gomoku_show", match=match.id))[0]
    assert not relay.of_kind(RESULT)
