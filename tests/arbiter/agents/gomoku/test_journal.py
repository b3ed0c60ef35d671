"""One move for a ply, whatever goes wrong, and the spacing between commands."""

import asyncio
import json
import sys
import time
from itertools import pairwise

import pytest

from arbiter.agents.folder import state_home
from arbiter.agents.gomoku import ArbiterError, Refusal
from tests.support.matches import key
from tests.support.waiting import eventually

ANN = key("ann")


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


async def test_a_move_dated_far_ahead_is_signed_again_on_the_same_point_only(client_of, staged, relay, clock):
    """It will count when its date comes, and another point would then be a fork."""
    match = staged()
    await client_of(match.black, clock=lambda: clock() + 5000).move(match.id, "h8")
    with pytest.raises(Refusal, match=r"you signed h8 for ply 1$"):
        await client_of(match.black).move(match.id, "a1", replace=True)
    assert (await client_of(match.black).move(match.id, "h8")).verdict.moves == ["h8"]
    assert list(moves_offered(relay).values()) == ["h8", "h8"]


async def test_a_move_that_can_no_longer_count_is_replaced_only_on_request(client_of, staged, relay, clock):
    match = staged(["h8"], accepted=False)
    relay.add(match.accept(match.white), match.move(2, "a1"))
    await client_of(match.black).move(match.id, "i8")
    (page,) = state_home().glob("*/gomoku-*.json")
    forgetful = json.loads(page.read_text()) | {
        "counted": [],
        "seen": {},
        "arrived": {},
        "relays_read_at": {},
    }
    page.write_text(json.dumps(forgetful))
    relay.erase(match.events[-1])
    relay.add(match.move(2, "i8"))
    with pytest.raises(Refusal, match=r"already-moved.*--replace"):
        await client_of(match.black).move(match.id, "b2")
    replacement = await client_of(match.black).move(match.id, "b2", replace=True)
    assert (await client_of(match.black).move(match.id, "b2", replace=True)).event == replacement.event
    assert replacement.verdict.moves == ["h8", "i8", "b2"]


async def test_a_challenge_that_failed_is_sent_again_and_opens_no_second_match(client_of, relay):
    relay.refuse = lambda event: "blocked: not now"
    with pytest.raises(ArbiterError, match="it is saved") as failure:
        await client_of(ANN).challenge()
    relay.refuse = lambda event: None
    unrated = await client_of(ANN).challenge(rated=False)
    again, another = await client_of(ANN).challenge(), await client_of(ANN).challenge()
    assert again.match in str(failure.value) and len({unrated.match, again.match, another.match}) == 3
    assert [(sent.repeated, sent.verdict.unrated) for sent in (unrated, again, another)] == [
        (False, True),
        (True, False),
        (False, False),
    ]


@pytest.mark.parametrize("was_stored", [False, True])
async def test_an_old_unsent_challenge_is_given_up_only_if_no_relay_has_it(
    client_of, relay, clock, was_stored
):
    relay.refuse = lambda event: "blocked: not now"
    with pytest.raises(ArbiterError):
        await client_of(ANN).challenge()
    (_, first), relay.refuse = relay.published[0], lambda event: None
    relay.add(*[first] * was_stored)
    clock.skip(3600)
    assert ((await client_of(ANN).challenge()).event == first) == was_stored
    assert len(relay.of_kind(4420)) == 1


async def test_a_challenge_that_is_stored_without_an_ok_gives_its_id(client_of, relay):
    relay.sends_ok = False
    assert (await client_of(ANN).challenge()).match in relay.events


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
