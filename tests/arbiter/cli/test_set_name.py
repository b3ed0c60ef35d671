"""`arbiter set-name`, and the profile that it changes."""

import asyncio
import json
import time

import pytest

from arbiter.nostr import nip19
from arbiter.nostr.profile import changed_profile, current_profile
from engine.profiles import PROFILE
from tests.support.cli import arbiter
from tests.support.matches import key
from tests.support.relay import FaultyRelay

ANN = key("ann")


def profile(at, signer=ANN, tags=(), **fields):
    return signer.sign(PROFILE, tags, json.dumps(fields), int(at))


@pytest.fixture
def key_file(tmp_path):
    ANN.save(tmp_path / "ann.json")
    return tmp_path / "ann.json"


async def set_name(name, key_file, *relays):
    urls = ",".join(relay.url for relay in relays)
    return await asyncio.to_thread(arbiter, "set-name", name, "--sk-file", key_file, "--relay", urls)


async def test_a_new_name_keeps_the_rest_of_the_newest_profile(relay, key_file):
    tags = [["i", "github:a\x7fnn", "proof"], ["nonce", "1", "20"]]
    newest = profile(time.time() + 60, tags=tags, name="A", display_name="Old", about="é\x7f", more={"n": 1})
    relay.add(profile(time.time() - 60, name="Older", picture="gone"))
    async with FaultyRelay() as other:
        other.add(newest)
        result = await set_name(" An\x7fn ", key_file, relay, other)
    assert result.stdout == f"{nip19.npub(ANN.pubkey)} is now called Ann.\n"
    sent = current_profile(ANN.pubkey, other.events.values())
    assert json.loads(sent.content) == {
        "name": "Ann",
        "display_name": "Ann",
        "about": "é\x7f",
        "more": {"n": 1},
    }
    assert sent.tags == [["i", "github:ann", "proof"]] and sent.id in relay.events


async def test_no_name_is_set_while_a_relay_cannot_be_read(relay, key_file):
    async with FaultyRelay() as down:
        down.add(profile(time.time(), about="only here"))
    result = await set_name("Ann", key_file, relay, down)
    assert result.exit_code == 2 and down.url in result.stderr and not relay.published


@pytest.mark.parametrize("name", ["", " \x7f", "n" * 49])
async def test_a_name_that_could_not_be_shown_is_refused(relay, key_file, name):
    result = await set_name(name, key_file, relay)
    assert result.exit_code == 2 and "1 to 48 characters" in result.stderr and not relay.published


def test_of_two_profiles_of_one_second_the_lower_id_counts():
    twins = [profile(100, about="one"), profile(100, about="two")]
    others = [profile(99, about="older"), profile(200, key("bob")), ANN.sign(1, [], "{}", 200)]
    for events in (twins + others, others + twins[::-1]):
        assert current_profile(ANN.pubkey, events) == min(twins, key=lambda event: event.id)


@pytest.mark.parametrize("current", [None, ANN.sign(PROFILE, [], "[not an object", 50)])
def test_without_a_readable_profile_there_is_nothing_to_keep(current):
    assert changed_profile(current, {"name": "Ann"}, 100) == ([], '{"name":"Ann"}', 100)
