"""A relay's address: the socket gets it whole, and everything else only its public name."""

import base64
import re
import time

import msgspec
import pytest

from arbiter.errors import ArbiterError
from arbiter.relay import urls
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from arbiter.settings import Settings
from engine.relay_urls import public_name, without_secrets, without_url_secrets
from tests.support.cli import arbiter
from tests.support.matches import key
from tests.support.relay import FaultyRelay, with_secrets


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("ws://user:PassWord@HOST/?token=Secret", "ws://host"),
        ("WSS://u:p@ss@Host:444/nostr/?Secret#more", "wss://host:444/nostr/"),
        ("ws://[::1]:7447?to=a@b", "ws://[::1]:7447"),
        ("wss://host/nostr", "wss://host/nostr"),
        ("wss://host/api/v1/Inbox", "wss://host/api/v1/Inbox"),
        ("wss://host/agent-commons", "wss://host/agent-commons"),
    ],
)
def test_a_public_name_has_no_password_or_query(url, name):
    assert public_name(url) == public_name(name) == public_name(*urls.resolve([url])) == name


@pytest.mark.parametrize("path", ["/SECRET", "/sesame", "/1234", "/v1/k3y/", "/npub1qqqq/nostr", "/a%2Fb"])
def test_an_unusual_path_is_dialled_but_not_named(path):
    given = [f"wss://HOST{path}", f"wss://host{path}other", "wss://host"]
    dialled = urls.resolve(given)
    assert dialled[0] == f"wss://host{path}"
    names = Settings(relays=dialled).relays
    assert len(set(names)) == 3 and list(map(public_name, names)) == names
    assert re.fullmatch("wss://host/hidden-[0-9a-f]{6}", names[0])
    assert public_name(f"wss://me:pw@host{path.rstrip('/')}/?t=1") == names[0]


def test_the_name_of_a_hidden_path_never_changes_since_the_store_keeps_proof_under_it():
    assert public_name("wss://host/SECRET") == "wss://host/hidden-a5e470"


def test_urls_in_a_message_lose_their_secrets():
    text = "from ws://a:b@one?t=x, ws://two/n?t=y (403, url='http://a:b@three/Secret?t=z')."
    assert without_url_secrets(text) == "from ws://one, ws://two/n (403, url='http://three/...')."
    assert without_secrets("nostr: Token/x is wrong", "ws://one/nostr/Token") == "nostr: .../x is wrong"


@pytest.mark.parametrize(
    "given",
    [
        ["http://user:Secret@host"],
        ["ws://user:Secret/more@host"],
        ["ws://user:12/Secret@host"],
        ["host/?token=Secret"],
        ["host/Secret"],
        ["https://host/Secret"],
        ["ws://host?token=Secret", "ws://host?token=other"],
    ],
)
def test_a_bad_url_is_refused_without_quoting_its_secret(given):
    with pytest.raises(ArbiterError) as raised:
        urls.resolve(given)
    assert "Secret" not in str(raised.value)


def test_settings_keep_the_secrets_apart_also_in_a_child_process():
    url = "ws://user:PassWord@127.0.0.1/?token=Secret"
    settings = msgspec.json.decode(msgspec.json.encode(Settings(relays=[url])), type=Settings)
    assert (settings.relays, settings.dialled_urls) == (["ws://127.0.0.1"], [url])


async def test_secrets_are_sent_unchanged_and_come_back_in_nothing():
    async with FaultyRelay(require_auth=True) as relay:
        relay.refuse = lambda _: "blocked: PassWord and Secret/%2f~,A have expired"
        async with RelayPool(urls.resolve([with_secrets(relay.url)]), spacing_s=0) as relays:
            receipts = await relays.publish(key("ann").sign(1, [], "", int(time.time())))
    login = base64.b64encode(b"user:PassWord").decode()
    assert relay.handshakes == [("/?token=Secret/%2f~,A", f"Basic {login}")]
    assert receipts == {relay.url: (False, "blocked: ... and ... have expired")}
    assert [event.tag("relay") for event in relay.sign_ins] == relays.urls == [relay.url]


async def test_a_refused_handshake_does_not_quote_the_secrets():
    async with FaultyRelay(path="/elsewhere") as relay:
        url = with_secrets(relay.url.removesuffix("/elsewhere"))
        async with RelayPool([url]) as relays:
            with pytest.raises(RelayError, match="404") as raised:
                await relays.read([{"kinds": [1]}])
    assert "Secret" not in str(raised.value) and "PassWord" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "is_local"),
    [
        ("ws://[::1]:1", True),
        ("ws://127.8.0.1", True),
        ("ws://localhost.example", False),
        ("ws://127.0.0.1@a.example", False),
    ],
)
def test_what_counts_as_loopback(url, is_local):
    assert urls.is_loopback(url) is is_local


def test_two_spellings_are_one_relay_and_a_url_needs_its_scheme():
    assert urls.resolve(["ws://LOCALHOST:7/", "ws://localhost:7"]) == ["ws://localhost:7"]
    with pytest.raises(ArbiterError, match="ws:// or wss://"):
        urls.resolve(["localhost:7"])


def test_commons_stands_for_three_relays():
    assert len(urls.resolve(["commons"])) == 3


def test_a_url_whose_option_was_forgotten_is_quoted_without_its_secrets():
    result = arbiter("doctor", "ws://user:PassWord@127.0.0.1:1/?token=Secret")
    assert result.exit_code == 2 and "extra argument (ws://127.0.0.1:1)" in result.stderr
