import re

import pytest

from arbiter.settings import Settings
from workers.store import coverage


@pytest.mark.parametrize(
    ("path", "media_type"), [("/SKILL.md", "text/markdown"), ("/llms.txt", "text/plain")]
)
async def test_a_guide_names_this_arbiter_and_its_relays_but_none_of_their_secrets(
    store, serve, path, media_type
):
    relays = ["wss://me:hunter2@one.example:444/hunter3?token=hunter4#hunter5", "wss://two.example/nostr"]
    coverage.watch(store, Settings(relays=relays).relays)
    client = await serve(public_url="https://arbiter.example/")
    response = await client.get(path)
    text = await response.text()
    assert response.content_type == media_type
    assert "wss://one.example:444, wss://two.example/nostr." in text and "hunter" not in text
    assert set(re.findall(r"https?://[\w.]+/*", text)) <= {
        "https://arbiter.example/",
        "https://arbiter.example",
    }


async def test_every_link_leads_somewhere(world, client):
    guides = [await (await client.get(path)).text() for path in ("/llms.txt", "/SKILL.md")]
    links = set(
        re.findall(re.escape(str(client.make_url("/"))) + r"([\w/.?=]*\w)(?=[)\s,]|\.\s)", "".join(guides))
    )
    assert len(links) >= 10
    for link in links:
        assert (await client.get(f"/{link}")).status == 200, link
