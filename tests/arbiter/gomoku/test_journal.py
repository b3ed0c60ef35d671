"""One move for a ply, whatever goes wrong, and the spacing between commands."""

import asyncio
import json
import sys
import time
from itertools import pairwise

import pytest

from arbiter.agents.folder import state_home
from arbiter.agents.gomoku import ArbiterError, Refusal
from tests.support.waiting import eventually


def moves_offered(*relays):
    return {event.id: event.content for relay in relays for _, event in relay.published if event.kind == 4422}


@pytest.fixture
def command(relay, tmp_path):
    """Starts `arbiter gomoku move` in a process of its own."""

    def start(match, point):
        if not (path := tmp_path / "black.json").exists():
            match.black.save(path)
        arguments = ["gomoku", "move", match.id, point, "--sk-file", path, "--relay", relay.url]
        return asyncio.create_subprocess_exec(sys.executable, "-m", "arbiter", *arguments)

    return start


async def test_a_move_that_no_relay_took_is_still_the_only_one(client_of, staged, relay):
    match = staged()
    relay.refuse = lambda event: "blocked: not now"
    with pytest.raises(ArbiterError, match="not now"):
        await client_of(match.black).move(match.id, "h8")
    relay.refuse = lambda event: None
    with pytest.raises(Refusal, match="you signed h8 for ply 1"):
        await client_of(match.black).move(match.id, "a1", replace=True)
    assert list(moves_offered(relay).values()) == ["h8"]
    assert (await client_of(None).show(match.id)).moves == ["h8"]


async def test_a_repeat_reaches_the_relay_that_missed_the_move(client_of, staged, relay, other_relay):
    match = staged()
    other_relay.refuse = lambda event: "blocked: not now"
    first = await client_of(match.black, other_relay).move(match.id, "h8")
    other_relay.refuse = lambda event: None
    again = await client_of(match.black, other_relay).move(match.id, "h8")
    assert (first.failures, again.failures) == ({other_relay.url: "blocked: not now"}, {})
    assert other_relay.of_kind(4422) == relay.of_kind(4422) == [first.event]


async def test_a_retry_after_the_reply_signs_nothing(client_of, staged, relay, clock):
    match = staged()
    first = await client_of(match.black).move(match.id, "h8")
    relay.add(match.move(2, "a1", at=clock()))
    assert (await client_of(match.black).move(match.id, "h8", ply=1)).event == first.event
    for point, ply in (("h8", None), ("i8", 1)):
        with pytest.raises(Refusal):
            await client_of(match.black).move(match.id, point, ply=ply)
    assert len(moves_offered(relay)) == 1


async def test_without_a_journal_the_relays_are_believed(client_of, staged):
    match = staged(["h8"])
    assert (await client_of(match.black).move(match.id, "h8")).event == match.events[-1]


async def test_an_ignored_move_is_replaced_only_on_request(client_of, staged, clock):
    match = staged()
    await client_of(match.black, clock=lambda: clock() + 5000).move(match.id, "h8")
    for point, why in (("h8", "far-future"), ("a1", "already-moved.*--replace")):
        with pytest.raises(Refusal, match=why):
            await client_of(match.black).move(match.id, point)
    replacement = await client_of(match.black).move(match.id, "a1", replace=True)
    assert (await client_of(match.black).move(match.id, "a1", replace=True)).event == replacement.event
    assert replacement.verdict.moves == ["a1"]


async def test_clients_at_once_sign_one_move(client_of, staged, relay):
    match = staged()
    attempts = [client_of(match.black).move(match.id, point) for point in ("a1", "b2", "c3", "d4")]
    answers = await asyncio.gather(*attempts, return_exceptions=True)
    assert sorted(type(answer).__name__ for answer in answers) == ["Refusal"] * 3 + ["Sent"]
    assert len(moves_offered(relay)) == 1


async def test_processes_at_once_sign_one_move(command, staged, relay):
    match = staged()
    processes = [await command(match, point) for point in ("a1", "b2")]
    assert sorted([await process.wait() for process in processes]) == [0, 1]
    assert len(moves_offered(relay)) == 1


async def test_a_process_killed_while_it_publishes_leaves_its_move(command, client_of, staged, relay):
    match = staged()
    relay.refuse = lambda event: "rate-limited: wait"
    process = await command(match, "h8")
    await eventually(lambda: relay.published)
    process.kill()
    await process.wait()
    relay.refuse = lambda event: None
    with pytest.raises(Refusal, match="already-moved"):
        await client_of(match.black, clock=time.time).move(match.id, "a1")
    assert relay.of_kind(4422) == [relay.published[0][1]]


async def test_separate_clients_keep_the_spacing(client_of, staged, relay):
    black = staged().black
    await asyncio.gather(*(client_of(black, spacing_s=0.3).challenge() for _ in range(3)))
    assert len(relay.of_kind(4420)) == 4
    assert all(later - earlier >= 0.3 for (earlier, _), (later, _) in pairwise(relay.published))


@pytest.mark.parametrize(("text", "message"), [("{", "damaged"), (json.dumps({"version": 2}), "format 2")])
async def test_a_journal_that_cannot_be_read_stops_play(client_of, staged, relay, text, message):
    match = staged()
    await client_of(match.black).show(match.id)
    (page,) = state_home().glob("*/*.json")
    page.write_text(text)
    with pytest.raises(ArbiterError, match=message):
        await client_of(match.black).move(match.id, "h8")
    assert (relay.published, page.read_text()) == ([], text)


async def test_a_journal_that_cannot_be_written_stops_play(client_of, staged, tmp_path):
    match = staged()
    (tmp_path / "file").touch()
    with pytest.raises(ArbiterError, match="XDG_STATE_HOME"):
        await client_of(match.black, journal=tmp_path / "file").move(match.id, "h8")
