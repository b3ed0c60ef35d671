import asyncio

import pytest

from arbiter.web import ratelimit
from arbiter.web.game_views import GameViews
from tests.arbiter.web.commons import NOW
from tests.support.matches import Match
from tests.support.stores import fill
from workers.store import Store, sqlite_url


async def test_an_unchanged_answer_is_not_sent_again(store, client):
    match = Match()
    fill(store, match.events, NOW)
    path = f"/api/v1/matches/{match.id}"
    known = {"If-None-Match": "W/" + (await client.get(path)).headers["ETag"]}
    assert (await client.get(path, headers=known)).status == 304
    fill(store, [match.play("h8")], NOW)
    assert (await client.get(path, headers=known)).status == 200


async def test_any_site_may_call_and_read_errors(client):
    asked = {"Origin": "https://elsewhere.example", "Access-Control-Request-Method": "POST"}
    preflight = await client.options("/api/v1/verify", headers=asked)
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    answers = [preflight, *[await client.get(f"/api/v1/{path}") for path in ("matches", "nothing", "verify")]]
    assert [answer.status for answer in answers] == [204, 200, 404, 405]
    assert {answer.headers["Access-Control-Allow-Origin"] for answer in answers} == {"*"}
    assert {answer.content_type for answer in answers[2:]} == {"application/problem+json"}


async def test_a_client_over_its_limit_waits_and_probes_do_not(serve):
    now = [NOW]
    client = await serve(lambda: now[0], rate_limit=7)
    answers = [
        await client.get("/api/v1/matches", headers={"X-Forwarded-For": f"192.0.2.{n}"}) for n in range(8)
    ]
    assert [answer.status for answer in answers] == [200] * 7 + [429]
    assert [(await client.get(path)).status for path in ("/healthz", "/readyz", "/metrics")] == [
        200,
        503,
        200,
    ]
    now[0] += int(answers[-1].headers["Retry-After"])
    assert [(await client.get("/api/v1/matches")).status for _ in range(2)] == [200, 429]


@pytest.mark.parametrize(
    ("hops", "one", "other", "same"),
    [
        (1, "192.0.2.1", "192.0.2.2", False),
        (1, "forged, 192.0.2.1", "192.0.2.9, 192.0.2.1:5000", True),
        (2, "192.0.2.1, 198.51.100.1", "192.0.2.2, 198.51.100.1", False),
        (1, "2001:db8::1", "[2001:db8::2]:443", True),
        (1, "2001:db8:1::1", "2001:db8:2::1", False),
        (1, "::ffff:192.0.2.1", "::ffff:192.0.2.2", False),
    ],
)
async def test_behind_proxies_a_client_is_the_address_that_they_saw(serve, hops, one, other, same):
    client = await serve(rate_limit=1, proxy_hops=hops)
    answers = [await client.get("/api/v1/feed", headers={"X-Forwarded-For": each}) for each in (one, other)]
    assert [answer.status for answer in answers] == [200, 429 if same else 200]


def test_the_quietest_client_is_forgotten_first():
    limit = ratelimit.RateLimit(1, most_clients=2)
    assert [limit.wait_s(client, 0) for client in "abacab"] == [0, 0, 60, 0, 60, 0]


async def test_without_its_store_it_answers_503_and_lives(serve, tmp_path):
    client = await serve(store=Store(sqlite_url(tmp_path / "none" / "arbiter.db")))
    for path in (f"/api/v1/matches/{'0' * 64}", "/api/v1/feed/stream", "/readyz", "/metrics", "/"):
        response = await client.get(path)
        assert (response.status, response.content_type) == (503, "application/problem+json")
    page = await client.get("/", headers={"Accept": "text/html"})
    assert (page.status, page.content_type) == (503, "text/html")
    assert (await client.get("/healthz")).status == 200


async def test_our_own_fault_is_a_500_that_tells_nothing(serve):
    class Broken(GameViews):
        def home_previews(self, site):
            raise KeyError("secret")

    response = await (await serve(views=[Broken("gomoku")])).get("/")
    assert response.status == 500 and "secret" not in await response.text()


async def test_a_malformed_request_is_refused_without_a_traceback(client, caplog):
    reader, writer = await asyncio.open_connection(client.host, client.port)
    writer.write(b"GET / HTTP/1.1\r\nno colon\r\n\r\n")
    assert b" 400 " in await reader.readline()
    writer.close()
    assert not [record for record in caplog.records if record.exc_info]
