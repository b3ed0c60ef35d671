"""The shared routes and pages need no game type to have a folder in the web package."""

import pytest

from arbiter.nostr.nip19 import npub
from arbiter.web.catalogue import VIEWS


@pytest.mark.parametrize("game_type", ["gomoku", "werewolf"])
async def test_a_game_type_without_a_folder_is_still_shown(world, serve, game_type):
    client = await serve(views=[views for views in VIEWS if views.game_type != game_type])
    feed = await (await client.get("/api/v1/feed", params={"game": game_type, "type": "rating"})).json()
    item = feed["items"][0]
    pubkey = item["changes"][0]["pubkey"]

    assert item["title"].startswith(f"{game_type.title()}: ")
    assert item["url"].endswith(f"/ratings/{game_type}")
    for path in ("/feed", f"/players/{pubkey}"):
        assert f'<a class="whole" href="/ratings/{game_type}">' in await (await client.get(path)).text()
    for path in ("/", "/ratings", "/api/v1/feed.atom", f"/api/v1/players/{pubkey}/history/{game_type}"):
        assert (await client.get(path)).status == 200, path
    found = await client.get("/search", params={"q": pubkey}, allow_redirects=False)
    assert found.headers["Location"] == f"/players/{npub(pubkey)}"
