import re

from playwright.async_api import expect

from arbiter.nostr.nip19 import short_npub
from tests.arbiter.web.commons import AS_TEXT, page_of
from tests.support.matches import key


async def test_find_a_dispute_step_through_it_and_open_a_player(world, page):
    await page.goto("/")
    await page.get_by_role("searchbox").fill(world.ruled.claim.id)
    await page.keyboard.press("Enter")
    await expect(page.locator("h1")).to_contain_text("after 33 plies; a ruling settled the dispute")
    stones, line = page.locator(".move:visible"), page.locator(".five")
    await expect(stones).to_have_count(33)
    await expect(line).to_be_visible()

    await page.wait_for_load_state()
    await page.keyboard.press("ArrowLeft")
    await expect(stones).to_have_count(32)
    await expect(line).to_be_hidden()
    await page.get_by_role("link", name="5 h9", exact=True).click()
    await page.get_by_role("link", name="Next ply").click()
    await expect(page.locator("output")).to_contain_text("6. White h7")
    await page.reload()
    await expect(stones).to_have_count(6)

    await page.locator(".seats").get_by_role("link", name=short_npub(world.villain.pubkey)).click()
    await expect(page.locator("h1")).to_have_text(AS_TEXT)
    await expect(page.locator(".chart polyline")).to_be_visible()

    await page.goto(page_of(world.verified))
    await expect(page.locator(".speech blockquote").first).to_contain_text(AS_TEXT)
    await expect(page.locator(".speech bdi").first).to_have_text(AS_TEXT)


async def test_every_page_fits_a_phone_and_keeps_markup_as_text(world, page):
    await page.set_viewport_size({"width": 340, "height": 700})
    paths = [
        "/",
        "/matches",
        "/disputes",
        "/races",
        "/werewolf",
        "/ratings",
        "/ratings/gomoku",
        "/feed",
        "/status",
        "/api",
        "/rules/gomoku",
        "/rules/werewolf",
        "/rules/ratings",
    ]
    matches = [world.ruled, world.timed_out, world.agreed, world.playing, world.challenge]
    paths += [f"/matches/{match.id}" for match in matches]
    paths += map(page_of, [world.verified, world.failed, world.running])
    paths += [f"/players/{each.pubkey}" for each in (world.villain, world.failed.host, key("nobody"))]
    paths += [f"/players/{world.villain.pubkey}/{part}/gomoku" for part in ("history", "opponents")]
    paths += ["/search?q=n", f"/feed?player={world.villain.pubkey}"]
    for path in paths:
        assert (await page.goto(path)).status == 200, path
        found = await page.evaluate(
            """() => ({
                width: document.documentElement.scrollWidth,
                images: document.querySelectorAll("main img").length,
                cut: [...document.querySelectorAll(".npub")]
                    .some((key) => key.getBoundingClientRect().right > 324),
                fun: document.body.innerText.includes("never affect credit"),
            })"""
        )
        assert found == {"width": 340, "images": 0, "cut": False, "fun": True}, path


async def test_roles_show_only_after_the_reveal_and_a_timeout_is_explained(world, client):
    async def text(path):
        return await (await client.get(path)).text()

    assert ">wolf<" in await text(page_of(world.verified))
    assert not re.search(">(wolf|seer|doctor|villager)<|attacks", await text(page_of(world.running)))
    assert re.search(
        "owed ply 12.*dated 2 seconds before the opponent", await text(f"/matches/{world.timed_out.id}"), re.S
    )
