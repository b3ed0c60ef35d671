"""Werewolf games on a test relay, and what their hosts and players need around them."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.agents.werewolf import state
from arbiter.agents.werewolf.host import Host
from arbiter.nostr import nip98
from engine.evidence import Evidence
from engine.werewolf.judge import judge
from engine.werewolf.messages import Open
from engine.werewolf.protocol import ANNOUNCEMENT, SIGN_UP, game_tags
from tests.support.matches import key
from tests.support.waiting import eventually
from tests.support.werewolf import Game

HOST = key("host")


def host_on(*urls, spacing_s=0, patience=None):
    return Host(HOST, "moon", list(urls), spacing_s, patience=patience)


def settings(signup_s=600, **changes):
    return Open(**{"max": 5, "signup_deadline": int(time.time()) + signup_s, "phase_secs": 1} | changes)


def sign_up(relay, count=5):
    relay.add(*(key(n).sign(SIGN_UP, game_tags("moon"), "{}", int(time.time())) for n in range(count)))


def announced(relay):
    contents = (json.loads(event.content) for event in relay.of_kind(ANNOUNCEMENT))
    return [content.get("phase") if content["type"] == "phase" else content["type"] for content in contents]


def verdict_on(relay):
    return judge(HOST.pubkey, "moon", Evidence(list(relay.events.values()), int(time.time())))


def name_of(game, player):
    """The name from which `Game` made this player's key."""
    return f"player 0 {list(game.keys).index(player)}"


def night_one(relay, **settings):
    game = Game(8, start=time.time() - 60, **settings)
    relay.add(*game.events)
    return game


def day_one(relay, **settings):
    game = Game(8, start=time.time() - 1900, **settings).night()
    relay.add(*game.events)
    return game


async def quiet(relay):
    """Wait until a client has subscribed and stopped asking."""
    await eventually(lambda: any(client.subscriptions for client in relay.clients))
    while True:
        asked = len(relay.requests)
        await asyncio.sleep(0.4)
        if len(relay.requests) == asked:
            return asked


@asynccontextmanager
async def hand_in_server():
    """A server that gives the statuses in `failures` first, and then takes what it is sent."""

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


async def save_state(game):
    """As its host would find it after a restart."""
    folder = KeyFolder(state_home(), game.host.pubkey, 0)
    async with folder.locked(game.id):
        state.save(folder, game.moderator.state)
