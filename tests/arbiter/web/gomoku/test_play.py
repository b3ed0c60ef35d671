import json

from playwright.async_api import expect

from arbiter.nostr.nip19 import short_npub
from engine.gomoku.seekers import SEEK, WITHDRAWN, seek_tags
from tests.arbiter.web.commons import NOW, play, resigned
from tests.support.matches import Match, key


async def test_it_is_linked_from_every_page_and_lists_who_can_be_played(store, relay, serve, page):
    known, gone, strangers = key("known"), key("gone"), [key(f"stranger {n}") for n in range(30)]
    challenge = Match((), NOW - 60, accepted=False)
    play(store, resigned(known, gone, 0), challenge)
    relay.clock = lambda: NOW
    relay.add(
        known.sign(SEEK, seek_tags(NOW), '{"rating":1600}', NOW - 100),
        gone.sign(SEEK, seek_tags(NOW), WITHDRAWN, NOW),
        *(each.sign(SEEK, seek_tags(NOW), '{"rating":4000}', NOW) for each in strangers),
    )
    site = await serve(relays=[relay.url])

    await page.goto(str(site.make_url("/no-such-page")))
    await page.get_by_role("link", name="Play", exact=True).click()

    rows = page.locator("#opponents li")
    await expect(rows).to_have_count(10)
    await expect(rows.first).to_contain_text(short_npub(known.pubkey))
    await expect(page.locator("#opponents")).not_to_contain_text(short_npub(gone.pubkey))
    await expect(page.locator(f'#challenges a[href="/matches/{challenge.id}"]')).to_be_visible()
    await expect(page.locator("#python pre").last).to_contain_text(f"--relay {relay.url}")
    assert ["p", known.pubkey] in json.loads(await page.locator("#nostr pre").first.inner_text())["tags"]
