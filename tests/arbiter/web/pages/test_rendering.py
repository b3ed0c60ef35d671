import re

import pytest
from playwright.async_api import expect
from yarl import URL

from arbiter.nostr.nip19 import short_npub
from tests.arbiter.web.commons import AS_TEXT, NOW, page_of
from tests.support.matches import key
from tests.support.proxy import running_nginx
from tests.support.stores import fill
from tests.support.waiting import free_port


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
        "/play",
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


async def test_an_address_that_picked_up_a_slash_or_punctuation_leads_to_its_page(world, client, page):
    match, game = f"/matches/{world.ruled.id}", page_of(world.verified)
    for given, meant in {
        f"/disputes/{world.ruled.claim.id}": f"{match}#dispute",
        f"/disputes/{world.ruled.id}/": f"{match}#dispute",
        f"{match}).": match,
        f"{match}/?ply=3": f"{match}?ply=3",
        f"{game}%E2%80%9D,": game,
        "/ratings/gomoku!": "/ratings/gomoku",
        "/disputes/": "/disputes",
    }.items():
        assert (await page.goto(given)).status == 200
        assert page.url == str(client.make_url("/")).rstrip("/") + meant


@pytest.mark.parametrize(
    "path", ["//elsewhere.example/", "/%2Felsewhere.example.", "/api/v1/matches/", "/none"]
)
async def test_no_redirect_leaves_the_site_or_changes_what_a_program_asked_for(client, path):
    url = URL(f"http://{client.host}:{client.port}{path}", encoded=True)
    assert (await client.session.get(url, allow_redirects=False)).status == 404


async def test_the_site_works_under_a_path_behind_nginx(store, world, serve, page, tmp_path):
    port = free_port()
    site = await serve(public_url=f"http://127.0.0.1:{port}/arbiter/", proxy_hops=1)
    failed = []
    page.on("response", lambda answer: answer.status >= 400 and failed.append(answer.url))
    await page.clock.install()
    async with running_nginx(tmp_path, site.port, port, "/arbiter") as home:
        await page.goto(home)
        sections = await page.locator(".masthead nav a").evaluate_all("all => all.map((link) => link.href)")
        others = [f"/players/{world.villain.pubkey}", page_of(world.failed), f"/disputes/{world.ruled.id}."]
        for url in [*sections, *(home + path for path in others)]:
            await page.goto(url)
            addresses = await page.locator("[href], [src], [action]").evaluate_all(
                """all => all.map((each) => each.getAttribute("href") ?? each.src ?? each.action)
                    .map((address) => new URL(address, location).href)"""
            )
            ours = [each for each in [page.url, *addresses] if each.startswith("http://127.0.0.1")]
            assert [each for each in ours if not each.startswith(f"{home}/")] == [], url

        await page.locator(".brand").click()
        await page.get_by_role("searchbox").fill(world.playing.id)
        await page.keyboard.press("Enter")
        await expect(page).to_have_url(f"{home}/matches/{world.playing.id}")
        await page.wait_for_load_state()
        fill(store, [world.playing.play("o15")], NOW)
        await page.clock.fast_forward(60_000)
        await expect(page.locator("h1")).to_contain_text("White is to play ply 18")
        await page.get_by_role("link", name="Previous ply").click()
        await expect(page).to_have_url(f"{home}/matches/{world.playing.id}?ply=16")
        assert (await (await page.request.get(f"{home}/openapi.json")).json())["servers"] == [
            {"url": "/arbiter"}
        ]
    assert failed == []

    await page.goto(str(site.make_url("/")))  # The operator can still look at it without the proxy.
    await page.get_by_role("link", name="Status", exact=True).click()
    await expect(page).to_have_title(re.compile("^Status"))
