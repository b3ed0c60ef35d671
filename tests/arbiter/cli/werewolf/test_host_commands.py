"""`arbiter werewolf` as a host uses it."""

import json
import time
from pathlib import Path

import pytest

from arbiter.agents.werewolf import handin
from engine.werewolf.protocol import ANNOUNCEMENT
from tests.support.relay import FaultyRelay
from tests.support.tables import announced, hand_in_server, night_one, save_state
from tests.support.werewolf import Game

REASON = "relay needs serviceUrl to be configured"


@pytest.fixture
async def strfry():
    async with FaultyRelay(withhold_dms=True, fail_auth=True) as running:
        yield running


@pytest.fixture
async def server():
    async with hand_in_server() as running:
        yield running


async def test_opening_listing_joining_starting_and_cancelling(werewolf, relay):
    text = await werewolf("host", "open", "moon", "--max", "7", "--test", "--phase-secs", "900")
    assert "not L1" in text and "register" in text and "official verifier may not read" in text
    opening = json.loads(relay.of_kind(ANNOUNCEMENT)[0].content)
    assert opening.keys() == {
        *("ruleset", "game", "type", "host", "dm_pubkey", "test", "min", "max"),
        *("signup_deadline", "phase_secs", "max_strikes", "note"),
    }
    assert [opening[field] for field in ("test", "min", "max", "phase_secs")] == [True, 5, 7, 900]

    assert "needs 5" in await werewolf("host", "start", "moon", fails=True)
    assert "does not play" in await werewolf("host", "join", "moon", fails=True)
    joined = [await werewolf(n, "join", "moon", "--name", f"\x1b[2JNo. {n}", "--json") for n in range(5)]
    assert await werewolf(0, "join", "moon", "--json") == joined[0]
    assert (await werewolf(0, "list", "--json"))["signup_count"] == 5

    await werewolf("host", "start", "moon")
    assert "already started" in await werewolf("host", "start", "moon", fails=True)
    assert "sign-up is over" in await werewolf(5, "join", "moon", fails=True)
    status = await werewolf(0, "status", "moon", "--json")
    assert status["role"] and len(status["alive"]) == 5 and status["due"] is None
    assert "[2JNo. 3" in (text := await werewolf(0, "status", "moon")) and "\x1b" not in text

    await werewolf("host", "cancel", "moon")
    assert "No game" in await werewolf(0, "list")
    Path("game.json").write_text('{"game":"an earlier one","events":[]}')
    assert "cancelled" in await werewolf("host", "loop", "moon")
    assert json.loads(Path("game.json").read_text())["game"] == "an earlier one"
    assert json.loads(Path("game-moon.json").read_text())["game"] == "moon"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["open", "../Moon"], "not a game id"),
        (["open", "game-0"], "has been used"),
        (["open", "moon", "--min", "8", "--max", "6"], "--min"),
        (["open", "moon", "--discussion", "9", "--phase-secs", "8"], "--discussion"),
        (["open", "moon", "--relay", "wss://relay.invalid"], "--pace"),
        (["loop", "moon"], "`arbiter werewolf open` first"),
        (["loop", "moon", "--arbiter", "localhost"], "--arbiter must be"),
        (["loop", "moon", "--arbiter", "http://127.0.0.1:1/\x7f"], "--arbiter must be"),
        (["status", "moon"], "no game moon"),
        (["say", "game-0", "hello"], "not in this game"),
        (["submit", "nowhere.json", "--arbiter", "http://127.0.0.1:1"], "cannot read"),
    ],
)
async def test_a_mistake_gets_one_line(werewolf, relay, arguments, cause):
    night_one(relay)
    text = await werewolf("stranger", *arguments, fails=True)
    assert cause in text and text.count("\n") == 1 and not relay.published


async def test_open_refuses_relays_that_all_withhold_dms(werewolf, strfry):
    text = await werewolf("host", "open", "moon", "--relay", strfry.url, fails=True)
    assert REASON in text and strfry.url in text and text.count("\n") == 1
    assert not strfry.published


async def test_open_warns_of_one_beside_a_good_relay(werewolf, relay, strfry):
    text = await werewolf("host", "open", "moon", "--relay", strfry.url, "--relay", relay.url)
    assert f"{strfry.url} withholds DMs" in text and REASON in text and f"{relay.url} withholds" not in text
    assert announced(relay) == announced(strfry) == ["open"]


async def test_submit_reads_a_reformatted_file_and_passes_on_a_refusal(server, werewolf, tmp_path):
    game = Game().finish()
    path = handin.write_game(tmp_path / "game.json", game.host.pubkey, game.id, game.events)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    submit = ["submit", "game.json", "--arbiter", server.address]
    assert "only the host" in await werewolf("stranger", *submit, fails=True)
    server.failures = [403]
    assert "403: not just now" in await werewolf("host 0", *submit, fails=True)
    assert (await werewolf("host 0", *submit, "--json"))["events"] == len(game.events)
    assert len(server.taken) == 1


@pytest.mark.parametrize("is_withheld", [False, True])
async def test_a_host_whose_dms_are_withheld_hands_the_game_in_or_is_told_to(
    werewolf, relay, server, is_withheld
):
    relay.withhold_dms = is_withheld
    game = Game(5, start=time.time() - 9000).finish()
    relay.add(*game.events)
    await save_state(game)
    text = await werewolf("host 0", "loop", game.id)
    assert ("arbiter werewolf submit game.json --arbiter URL" in text) == is_withheld
    text = await werewolf("host 0", "loop", game.id, "--arbiter", server.address)
    assert "Handed the game in" in text and "submit" not in text and len(server.taken) == 1


async def test_a_table_filled_with_bots_says_so_in_the_signed_record(werewolf, relay):
    seated = []
    for game_id in ("one", "two"):
        await werewolf("host", "open", game_id, "--max", "6", "--fill-with-bots", "--discussion", "60")
        await werewolf(0, "join", game_id, "--name", "ALDER")
        await werewolf("host", "start", game_id)
        opening, start = (json.loads(event.content) for event in relay.of_kind(ANNOUNCEMENT)[-2:])
        assert (opening["test"], opening["host_bots"], opening["discussion_secs"]) == (True, True, 60)
        view = await werewolf(0, "status", game_id, "--json")
        assert view["bots"] == start["bots"] == view["players"][1:] and len(view["bots"]) == 5
        assert "Alder" not in view["names"].values()
        seated.append(view["bots"])
    assert seated[0] == seated[1]
