"""The client's side of a hand-in."""

import json
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from arbiter.agents.werewolf import handin
from arbiter.nostr import nip98
from tests.support.werewolf import Game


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
