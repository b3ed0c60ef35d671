import re

import pytest

from arbiter.nostr.nip19 import npub
from arbiter.web import list_pages
from arbiter.web.site import Limits
from engine import jsontext
from engine.gomoku.pipeline import match_ref
from tests.arbiter.web.commons import NOW, walk
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import fill
from workers.store import verdicts


async def test_lists_are_paged_and_filtered(store, get):
    ann = key("ann")
    matches = [Match(start=START + n, black=ann if n % 2 else None, accepted=n < 20) for n in range(60)][::-1]
    fill(store, [event for match in matches for event in match.events], NOW)
    ids = [match.id for match in matches]

    assert await walk(get, "/api/v1/matches", limit=7) == ids
    assert await walk(get, "/api/v1/matches", limit=200) == ids
    assert await walk(get, "/api/v1/matches", player=npub(ann.pubkey), status="overdue") == ids[40::2]
    assert await walk(get, "/api/v1/matches", since=START + 3, until=START + 5, limit=2) == ids[-6:-3]


async def test_a_challenge_that_is_dated_ahead_does_not_stay_above_later_ones(store, get):
    ahead, later = Match(start=NOW + 500, accepted=False), Match(start=NOW, accepted=False)
    fill(store, ahead.events, NOW - 5)
    fill(store, later.events, NOW)
    assert await walk(get, "/api/v1/matches") == [later.id, ahead.id]


@pytest.mark.parametrize(
    "query",
    ["limit=0", "limit=201", "limit=x", "cursor=%ff", "cursor=abcd", "status=won", "player=x", "since=-1"],
)
async def test_a_bad_parameter_is_named(client, query):
    response = await client.get(f"/api/v1/matches?{query}")
    assert response.status == 400
    assert (
        query.partition("=")[0].replace("player", "key") in (await response.json(content_type=None))["detail"]
    )


@pytest.fixture
def uneven(store):
    """The ids of 12 disputed matches, newest first. A page holds about three, and one is over a page."""
    matches = [Match(BLACK_WINS, START - n) for n in range(12)]
    for n, match in enumerate(matches):
        for junk in range(40 if n == 4 else n % 3):
            match.move(2, f"junk {junk}", at=match.time)
        match.dispute()
    fill(store, [event for match in matches for event in match.events], NOW)
    sizes = verdicts.sizes(store, [match_ref(match.id) for match in matches])
    assert 2 * max(sizes[:4]) < sizes[4] < sum(sizes[5:])
    return [match.id for match in matches]


@pytest.mark.parametrize("path", ["/api/v1/matches", "/api/v1/disputes", "/matches", "/disputes"])
async def test_a_list_page_ends_at_its_bytes_and_loses_nothing(store, uneven, serve, path):
    page_bytes = len(verdicts.get(store, match_ref(uneven[4])).json) - 1
    client = await serve(limits=Limits(page_bytes=page_bytes))
    pages, cursor = [], ""
    while cursor is not None:
        text = await (await client.get(path, params={"cursor": cursor})).text()
        if path.startswith("/api"):
            page = jsontext.loads(text)
            ids, cursor = [item["id"] for item in page["items"]], page["next"]
        else:
            ids = re.findall(r'href="/matches/(\w{64})"', text)
            cursor = next(iter(re.findall(r'rel="next" href="[^"]*cursor=([\w-]+)', text)), None)
        assert sum(verdicts.sizes(store, list(map(match_ref, ids)))) <= page_bytes or ids == [uneven[4]]
        pages.append(ids)
    assert [match_id for ids in pages for match_id in ids] == uneven
    assert len(pages[0]) > 1 and [uneven[4]] in pages


async def test_a_thousand_challenges_leave_played_matches_and_disputes_in_view(store, client, get):
    played, disputed = Match(BLACK_WINS, START + 1), Match(BLACK_WINS)
    disputed.dispute()
    challenges = [Match((), NOW - 60, accepted=False).challenge for _ in range(1000)]
    fill(store, [*played.events, *disputed.events, *challenges], NOW)

    home = await (await client.get("/")).text()

    sections = {
        re.search(r"<h2>([\w ]+\w)", section)[1]: re.findall(r'href="/matches/(\w{64})"', section)
        for section in home.split("<section>")[1:]
    }
    assert sections["Latest matches"] == [played.id, disputed.id]
    assert sections["Latest disputes"] == [disputed.id]
    assert len(sections["Open challenges"]) == list_pages.ON_HOME_PAGE
    accepted = await get("/api/v1/matches", accepted="true")
    assert [match["id"] for match in accepted["items"]] == [played.id, disputed.id]
    assert (await get("/api/v1/matches", accepted="true", player=challenges[0].pubkey))["items"] == []
