"""NIP-98, and the client's side of a hand-in."""

import json
import time
from base64 import b64encode

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from arbiter.agents.werewolf import handin
from arbiter.errors import ArbiterError
from arbiter.nostr import nip98
from engine import jsontext
from tests.support.matches import START, key
from tests.support.werewolf import Game

URL, BODY = "https://arbiter.example/api/v1/werewolf/x/events", b'{"events":[]}'
HEADER = nip98.authorisation(key(1), URL, "post", BODY, START)


def header_of(event):
    return "Nostr " + b64encode(jsontext.dumps(event).encode()).decode()


def test_a_header_authorises_its_own_request():
    for header in (HEADER, HEADER.rstrip("="), HEADER.replace("Nostr", "nostr")):
        assert nip98.authorised_key(header, URL, "POST", BODY, START + 60) == key(1).pubkey


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"header": ""}, "needs an `Authorization"),
        ({"header": "Nostr é\ud83d"}, "not a signed event"),
        ({"header": header_of([[]])}, "malformed"),
        (
            {"header": header_of(json.loads(jsontext.dumps(key(1).sign(1, [], "", 0))) | {"kind": 27235})},
            "forged",
        ),
        ({"header": header_of(key(1).sign(1, [], "", START))}, "kind 27235"),
        ({"header": header_of(key(1).sign(27235, [["u", URL], ["method", "POST"]], "", START))}, "`payload`"),
        ({"now": START + 61}, "clock"),
        ({"now": START - 61}, "clock"),
        ({"url": URL + "?x"}, "`u`"),
        ({"method": "PUT"}, "`method`"),
        ({"body": BODY + b" "}, "`payload`"),
    ],
)
def test_and_no_other(changes, cause):
    request = {"header": HEADER, "url": URL, "method": "POST", "body": BODY, "now": START} | changes
    with pytest.raises(ArbiterError, match=cause):
        nip98.authorised_key(**request)


@pytest.fixture
async def arbiter(monkeypatch):
    """A server that gives the statuses in `failures` first, and then takes what it is sent."""
    monkeypatch.setattr(handin, "RETRY_WAITS_S", (0, 0))

    async def take(request):
        body = await request.read()
        signer = nip98.authorised_key(
            request.headers["Authorization"], str(request.url), "POST", body, time.time()
        )
        if server.failures:
            return web.json_response({"detail": "not just now"}, status=server.failures.pop(0))
        server.taken.append((signer, body))
        return web.json_response({}, status=202)

    app = web.Application()
    app.router.add_post("/api/v1/werewolf/{host}/{id}/events", take)
    async with TestServer(app) as server:
        server.failures, server.taken, server.address = [], [], str(server.make_url("/"))
        yield server


async def test_a_large_game_goes_in_parts_and_passing_failures_are_retried(arbiter, monkeypatch):
    monkeypatch.setattr(handin, "MAX_BODY_BYTES", 8000)
    game, arbiter.failures = Game().finish(), [404, 503]
    await handin.hand_in(game.host, game.id, game.events, arbiter.address)
    assert all(signer == game.host.pubkey and len(body) <= 8000 for signer, body in arbiter.taken)
    ids = [event["id"] for _, body in arbiter.taken for event in json.loads(body)["events"]]
    assert sorted(ids) == sorted(event.id for event in game.events)


async def test_submit_reads_a_reformatted_file_and_passes_on_a_refusal(arbiter, werewolf, tmp_path):
    game = Game().finish()
    path = handin.write_game(tmp_path / "game.json", game.host.pubkey, game.id, game.events)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    submit = ["submit", "game.json", "--arbiter", arbiter.address]
    assert "only the host" in await werewolf("stranger", *submit, fails=True)
    arbiter.failures = [403]
    assert "403: not just now" in await werewolf("host 0", *submit, fails=True)
    assert (await werewolf("host 0", *submit, "--json"))["events"] == len(game.events)
    assert len(arbiter.taken) == 1
