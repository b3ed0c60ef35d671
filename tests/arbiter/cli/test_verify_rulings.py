"""`arbiter verify` as somebody uses it who doubts a ruling, and has a relay or a bundle."""

import asyncio
import json

import nostr_sdk
import pytest
from msgspec import to_builtins

from arbiter.cli import fetching
from arbiter.nostr.nip19 import npub
from engine.gomoku.protocol import RULING
from engine.nip04 import DM
from engine.werewolf.protocol import ANNOUNCEMENT, VOTE
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.rulings import ARBITER, rewritten_match
from tests.support.werewolf import Game

NOW = START + 10**6


def verify(match, *arguments, **bundle):
    return arbiter(
        "verify",
        "--now",
        NOW,
        *arguments,
        "-",
        stdin=json.dumps(to_builtins({"events": match.events} | bundle)),
    )


async def fetch(relay, wanted, *arguments):
    return await asyncio.to_thread(
        arbiter, "verify", "--now", NOW, "--relay", relay.url, "--match", wanted, *arguments
    )


async def test_a_fetched_match_lists_each_result_and_ruling_and_can_be_judged_on_trust(relay):
    match, _, ruling = rewritten_match()
    result = match.result(match.black, "first")
    relay.add(*match.events, *Match(BLACK_WINS).events)

    doubting = (await fetch(relay, match.id)).stdout
    assert f"{result.id}  no-outcome\n    Black wins after 9 plies, signed by Black" in doubting
    assert f"{ruling.id}  no-outcome; by its own seen tags: right" in doubting
    assert f"add --trust {npub(ARBITER.pubkey)}" in doubting

    verdict = json.loads((await fetch(relay, match.id, "--json", "--trust", npub(ARBITER.pubkey))).stdout)
    assert (verdict["status"], verdict["ruling"], verdict["outcome"]["result"]) == (
        "final",
        ruling.id,
        "first",
    )
    assert [(entry["grade"], entry["witnessed_grade"]) for entry in verdict["rulings"]] == [
        ("right", "right")
    ]


async def test_any_event_of_a_match_finds_it_on_a_relay_and_in_a_file(relay):
    match, _, ruling = rewritten_match()
    opening = Game().events[0]
    squatter = key("host").sign(
        ANNOUNCEMENT, [["g", match.id]], opening.content.replace("game-0", match.id), START
    )
    relay.add(*match.events, squatter)
    nevent = nostr_sdk.Nip19Event(nostr_sdk.EventId.parse(ruling.id)).to_bech32()
    note = nostr_sdk.EventId.parse(match.events[4].id).to_bech32()
    match.events += [squatter, *Match().events]
    for wanted in (match.id, match.acceptance.id.upper(), note, f"nostr:{nevent}"):
        for result in (await fetch(relay, wanted, "--json"), verify(match, "--json", "--match", wanted)):
            assert (result.exit_code, json.loads(result.stdout)["id"]) == (0, match.id)


async def test_a_werewolf_game_is_fetched_by_its_id_or_by_an_event(relay):
    game = Game()
    game.finish()
    relay.add(*game.events, *Game(seed=1).events)
    events = [next(event for event in game.events if event.kind == kind) for kind in (ANNOUNCEMENT, VOTE, DM)]
    for wanted in (game.id, *(event.id for event in events)):
        verdict = json.loads((await fetch(relay, wanted, "--json")).stdout)
        assert (verdict["id"], verdict["status"]) == (game.id, "verified")


async def test_an_event_that_names_many_matches_fetches_only_some(relay, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_GAMES", 2)
    matches = [Match() for _ in range(3)]
    naming = key("stranger").sign(RULING, [["g", match.id] for match in matches], "", START)
    relay.add(naming, *(event for match in matches for event in match.events))
    result = await fetch(relay, naming.id, "--json")
    assert len(result.stdout.splitlines()) == 2
    assert "leads to 3 games, and only 2 were fetched" in result.stderr


async def test_an_unknown_id_is_not_found_and_a_secret_key_is_never_sent(relay):
    secret = nostr_sdk.Keys.generate().secret_key().to_bech32()
    refused = await fetch(relay, secret)
    assert (refused.exit_code, relay.requests) == (2, [])
    assert secret not in refused.output
    for wanted in ("0" * 64, "no-such-game"):
        result = await fetch(relay, wanted)
        assert (result.exit_code, f"no game with the id or event {wanted}" in result.stderr) == (2, True)


def test_a_ruling_with_no_tags_that_looks_wrong_points_to_the_arbiters_evidence():
    match = Match(BLACK_WINS)
    match.ruling(ARBITER, "first", at=match.dispute().created_at)
    assert "evidence" not in verify(match).output
    match.move(8, "l8", at=match.time - 15)
    assert f"/api/v1/matches/{match.id}/evidence" in verify(match).stdout
    result = verify(match, "--json", "--trust", ARBITER.pubkey)
    assert "witnessed_grade" not in json.loads(result.stdout)["rulings"][0]
    assert "only from its arbiter's evidence" in result.stderr
    assert "--trust changes nothing" in result.stderr


def test_the_arbiters_own_bundle_brings_no_warning():
    match, seen, ruling = rewritten_match()
    result = verify(match, "--json", seen=seen)
    assert (json.loads(result.stdout)["ruling"], result.stderr) == (ruling.id, "")


@pytest.mark.parametrize("forgery", ["changed", "removed", "of a later rewrite"])
def test_a_bundle_whose_times_contradict_a_rulings_tags_brings_a_warning(forgery):
    match, seen, ruling = rewritten_match()
    original, rewrite = match.events[9], match.events[11]
    if forgery == "changed":
        seen[rewrite.id] = original.created_at - 1
    elif forgery == "removed":
        del seen[rewrite.id]
    else:
        seen[match.move(8, "l8", at=original.created_at - 2).id] = original.created_at - 1
    result = verify(match, "--json", seen=seen)
    assert json.loads(result.stdout)["outcome"] is None
    assert f"contradict the signed tags of ruling {ruling.id}" in result.stderr
    trusting = verify(match, "--json", "--trust", ARBITER.pubkey, seen=seen)
    assert json.loads(trusting.stdout)["ruling"] == ruling.id


def test_a_bundles_arrived_is_used():
    match, seen, _ = rewritten_match()
    answer, rewrite = match.events[10:12]
    del match.events[-1]
    seen[answer.id], seen[rewrite.id] = answer.created_at - 8, answer.created_at - 4
    assert json.loads(verify(match, "--json", seen=seen).stdout)["outcome"]
    read_late = verify(match, "--json", seen=seen, arrived={answer.id: answer.created_at + 9})
    assert json.loads(read_late.stdout)["outcome"] is None


def test_a_listed_event_that_is_missing_is_mentioned():
    match, _, ruling = rewritten_match()
    del match.events[5]
    assert f"Ruling {ruling.id} lists 1 event that could not be found" in verify(match).stdout


def test_the_wait_of_an_arbiter_with_a_shorter_one_can_be_given():
    match = Match(BLACK_WINS)
    ruling = match.ruling(ARBITER, "first", at=match.dispute(at=match.time + 5).created_at)
    loose = json.dumps(to_builtins(match.events))
    assert f"{ruling.id}  too-early" in arbiter("verify", "-", stdin=loose).stdout
    assert f"{ruling.id}  right" in arbiter("verify", "--dispute-wait", 5, "-", stdin=loose).stdout
