"""`list`, `wait` and `show`, as a user runs them."""

import asyncio
import json
import time

import pytest

from engine.evidence import DAY_S
from engine.inbox import MAX_INVITATIONS
from tests.support.cli import arbiter
from tests.support.matches import Match, key
from tests.support.relay import FaultyRelay

ME = key("me")


@pytest.fixture
def gomoku(relay, tmp_path):
    ME.save(tmp_path / "me.json")

    def run(*arguments):
        environment = {"ARBITER_RELAY": relay.url, "ARBITER_SK_FILE": str(tmp_path / "me.json")}
        return asyncio.to_thread(arbiter, "gomoku", *arguments, **environment)

    return run


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


async def test_1100_invitations_hide_no_match_that_the_player_has_acted_in(gomoku, relay):
    start = time.time() - 2000
    match, pest = Match(["h8"], start=start, white=ME), key("pest")
    relay.add(*match.events)
    for n in range(1100):
        relay.add(
            Match(start=start + 100 + n, black=pest, white=ME, accepted=False, invite=ME.pubkey).challenge
        )

    playing = await gomoku("list", "--player", ME.pubkey, "--status", "playing", "--json")
    assert ([row["id"] for row in rows(playing)], playing.stderr) == ([match.id], "")
    everything = await gomoku("list", "--player", ME.pubkey, "--json")
    assert (len(rows(everything)), rows(everything)[-1]["id"]) == (20, match.id)
    assert "cut short" in everything.stderr
    hidden = await gomoku("list", "--status", "playing")
    assert "only the newest 1,000 matches were searched" in hidden.stderr
    assert "No such matches" not in hidden.stderr
    due = rows(await gomoku("wait", "--json"))
    assert [item["type"] for item in due] == ["turn"] + ["invitation"] * MAX_INVITATIONS


async def test_wait_prints_what_is_due_or_gives_up(gomoku, relay):
    match = Match(["h8"], start=time.time() - 100, white=ME)
    relay.add(*match.events)
    found = await gomoku("wait", "--timeout", 0)
    assert (found.exit_code, found.stdout.split()[:2]) == (0, ["turn", match.id])
    nothing = await gomoku("wait", "--timeout", 0.1, "--type", "dispute", "--type", "invitation", "--json")
    assert (nothing.exit_code, nothing.stdout, nothing.stderr) == (1, "", "Nothing was due within 0.1 s.\n")


async def test_show_says_why_a_move_dated_in_milliseconds_does_not_count(gomoku, relay):
    match = Match(["h8"], start=time.time() - DAY_S - 100, black=ME)
    move = match.move(2, "a1", at=match.time * 1000)
    relay.add(*match.events)
    shown = await gomoku("show", match.id)
    assert f"{move.id}  far-future: dated over 10 minutes in the future: is its date" in shown.stdout
    (sent,) = rows(await gomoku("timeout", match.id, "--json"))
    (attempt,) = sent["verdict"]["timeout"]["attempts"]
    assert (attempt["id"], attempt["date"]) == (move.id, move.created_at)


async def test_an_unrated_challenge_says_so_and_the_pace_is_only_for_this_machine(gomoku):
    (sent,) = rows(await gomoku("challenge", "--unrated", "--pace", 0, "--json"))
    assert (json.loads(sent["event"]["content"])["rated"], sent["verdict"]["unrated"]) == (False, True)
    refused = await gomoku("challenge", "--pace", 5)
    assert refused.exit_code == 2 and "--pace must be" in refused.stderr


async def test_only_the_first_command_waits_for_a_mute_relay(relay, gomoku):
    async with FaultyRelay(is_mute=True) as mute:
        first, second = [
            await gomoku("challenge", "--relay", relay.url, "--relay", mute.url, "--pace", 0)
            for _ in range(2)
        ]
        shown = await gomoku("show", first.stdout.split()[-1], "--relay", relay.url, "--relay", mute.url)
    assert f"{mute.url} was not read" in shown.stderr
    assert "no answer in 2 s" in first.stderr and "no answer, as a short while ago" in second.stderr
