"""The feed of one player, and what it tells readers of a revision."""

import json
from xml.etree import ElementTree

from arbiter.nostr.nip19 import npub, short_npub
from tests.arbiter.web.commons import ATOM, NOW, next_block, play, resigned
from tests.support.matches import key
from workers import ratings

ANN, BOB, CAT, DAN, EVE = map(key, "abcde")


def players_in(item):
    return [each["pubkey"] for each in item["changes"] or item["ruling"]["players"]]


async def atom(client, query=""):
    return ElementTree.fromstring(await (await client.get(f"/api/v1/feed.atom{query}")).read())


async def test_a_players_feed_has_its_rulings_and_rating_changes_in_every_form(world, client, get):
    pubkey = world.villain.pubkey
    everything = (await get("/api/v1/feed"))["items"]
    own = [item for item in everything if pubkey in players_in(item)]
    assert {item["type"] for item in own} == {"rating", "ruling"} and len(own) < len(everything)

    first = await get("/api/v1/feed", player=npub(pubkey), limit=2)
    assert first["items"] + (await get("/api/v1/feed", player=pubkey, cursor=first["next"]))["items"] == own
    latest = (await get("/api/v1/feed/latest", player=npub(pubkey), limit=50))["items"]
    assert sorted(item["id"] for item in latest) == sorted(item["id"] for item in own)
    root = await atom(client, f"?player={pubkey}")
    assert [entry.findtext(f"{ATOM}title") for entry in root.iter(f"{ATOM}entry")] == [
        i["title"] for i in own
    ]
    assert root.findtext(f"{ATOM}id") != (await atom(client)).findtext(f"{ATOM}id")
    assert (await get("/api/v1/feed", player=ANN.pubkey))["items"] == []
    for form in ("feed", "feed.atom", "feed/latest", "feed/stream"):
        assert "not an id or key" in (await get(f"/api/v1/{form}", 400, player="Heron"))["detail"]


async def test_a_players_stream_brings_its_games_and_the_revisions_that_may_touch_it(store, client, get):
    own = resigned(ANN, BOB, 5)
    async with client.get("/api/v1/feed/stream", params={"player": npub(ANN.pubkey)}) as stream:
        await next_block(stream)
        play(store, resigned(CAT, DAN, 0))
        play(store, own)
        assert (await next_block(stream))["id"] == f"rating:gomoku:{own.id}"
        play(store, resigned(EVE, BOB, 3))
        assert json.loads((await next_block(stream))["data"])["type"] == "ladder-revised"

    for player, notices in ((ANN, 1), (EVE, 1), (CAT, 0)):
        assert (
            len((await get("/api/v1/feed", player=player.pubkey, type="ladder-revised"))["items"]) == notices
        )


async def test_a_revision_names_its_cause_and_only_changed_entries_get_a_new_date(store, client, get):
    async def dates():
        entries = (await atom(client, "?type=rating")).iter(f"{ATOM}entry")
        return {each.findtext(f"{ATOM}id")[-64:]: each.findtext(f"{ATOM}updated") for each in entries}

    touched, untouched, late = resigned(ANN, BOB, 5), resigned(CAT, DAN, 6), resigned(EVE, BOB, 3)
    play(store, touched, untouched)
    before = await dates()

    play(store, resigned(key("x"), key("y"), 1), late)  # The earlier of the two revises nothing.

    [notice] = (await get("/api/v1/feed", type="ladder-revised"))["items"]
    assert (notice["cause"]["id"], notice["cause"]["change"]) == (late.id, "late")
    assert f"{short_npub(EVE.pubkey)} v {short_npub(BOB.pubkey)} arrived late" in notice["title"]
    assert f'href="/matches/{late.id}"' in await (await client.get("/feed?type=ladder-revised")).text()
    revised = await dates()
    assert revised[touched.id] > before[touched.id] and revised[untouched.id] == before[untouched.id]
    assert (await atom(client, "?type=rating")).findtext(f"{ATOM}updated") == revised[touched.id]

    ratings.rebuild(store, NOW + 5)
    assert await dates() == revised
    play(store, resigned(DAN, ANN, 4))  # In the same second as the first revision.
    assert (await dates())[touched.id] > revised[touched.id]


async def test_the_feed_survives_a_rebuild_and_is_the_same_in_atom(store, world, client, get):
    items = (await get("/api/v1/feed"))["items"]
    ratings.rebuild(store, NOW)
    assert (await get("/api/v1/feed"))["items"] == items

    atom = ElementTree.fromstring(await (await client.get("/api/v1/feed.atom?limit=5")).read())

    entries = [
        (entry.findtext(f"{ATOM}id"), entry.findtext(f"{ATOM}title")) for entry in atom.iter(f"{ATOM}entry")
    ]
    assert entries == [(f"urn:commons-arbiter:{item['id']}", item["title"]) for item in items[:5]]
    assert any("<img" in title for _, title in entries)
    assert "cursor=" in atom.find(f"{ATOM}link[@rel='next']").get("href")


async def test_the_feed_is_filtered_and_carries_ranks(world, get):
    [ruling] = (await get("/api/v1/feed", type="ruling"))["items"]
    assert (ruling["ruling"]["match"], ruling["ruling"]["result"]) == (world.ruled.id, "first")
    [table] = (await get("/api/v1/feed", game="werewolf"))["items"]
    assert (table["title"], len(table["changes"])) == ("The village won game-1", 7)

    ranks = {row["pubkey"]: row["rank"] for row in (await get("/api/v1/ratings/gomoku"))["items"]}
    items = (await get("/api/v1/feed", game="gomoku"))["items"]
    assert {change["pubkey"]: change["rank"] for item in items for change in item["changes"]} == ranks
    assert 1 in ranks.values()
