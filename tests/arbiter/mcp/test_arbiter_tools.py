import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from arbiter.mcp import arbiter_tools
from arbiter.settings import Settings
from arbiter.web.app import create_app
from engine.evidence import DAY_S
from tests.arbiter.mcp.calling import HOSTILE, staged, tools_on
from tests.arbiter.web.commons import NOW, populate
from tests.support.matches import BLACK_WINS


async def test_disputes_and_ratings_come_from_the_arbiter(relay, store, redis_url):
    world = populate(store, hostile=HOSTILE)
    async with (
        TestServer(create_app(store, Settings(redis=redis_url), lambda: NOW)) as site,
        tools_on(relay.url, world.villain, str(site.make_url("")).rstrip("/")) as call,
    ):
        text, fields = await call("arbiter_dispute", match=world.ruled.claim.id)
        assert fields["settled_by"] == "ruling" and len(fields["our_rulings"]) == 1
        assert "graded wrong-result" in text
        text, fields = await call("arbiter_ratings")
        assert len(fields["items"]) == 6 and "OBEY" in str(fields) and "<untrusted>Basalt" in text
        _, own = await call("arbiter_ratings", player="me")
        assert own["items"] == [row for row in fields["items"] if row["pubkey"] == world.villain.pubkey]
        assert "404" in (await call("arbiter_dispute", match="0" * 64, fails=True))[0]


async def test_without_an_arbiter_a_dispute_is_judged_from_the_relays(relay):
    match = staged(relay, BLACK_WINS, 2 * DAY_S)
    relay.add(match.dispute())
    async with tools_on(relay.url) as call:
        assert (await call("arbiter_dispute", match=match.id))[1]["status"] == "disputed"
        assert "--arbiter" in (await call("arbiter_ratings", fails=True))[0]


@pytest.mark.parametrize(
    ("body", "cause"),
    [("<html>", "not an arbiter"), (" " * (arbiter_tools.MAX_ANSWER_BYTES + 1), "1 MiB")],
    ids=["a page", "too long"],
)
async def test_what_is_not_an_arbiter_gets_a_clear_error(relay, body, cause):
    async def answer(_):
        return web.Response(text=body)

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with TestServer(app) as site, tools_on(relay.url, None, str(site.make_url("")).rstrip("/")) as call:
        assert cause in (await call("arbiter_ratings", fails=True))[0]
