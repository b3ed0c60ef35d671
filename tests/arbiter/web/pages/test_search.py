import json
import re
from html import unescape

import nostr_sdk
from playwright.async_api import expect

from arbiter.nostr.nip19 import npub, short_npub
from engine.profiles import PROFILE
from engine.werewolf.protocol import SIGN_UP, game_tags
from tests.arbiter.web.commons import NOW, page_of, play, profile, resigned
from tests.support.matches import START, Match, key
from tests.support.stores import fill
from tests.support.werewolf import Game


async def search(client, text):
    return await client.get("/search", params={"q": text}, allow_redirects=False)


async def test_search_finds_anything_by_its_id_however_it_was_pasted(world, client):
    pubkey, match_id, game = world.villain.pubkey, world.playing.id, world.verified
    player, match, table = f"/players/{npub(pubkey)}", f"/matches/{match_id}", page_of(game)
    nevent = nostr_sdk.Nip19Event(nostr_sdk.EventId.parse(match_id)).to_bech32()
    texts = {
        player: [
            f" nostr:{npub(pubkey)} ",
            f"@{npub(pubkey)},",
            f"{npub(pubkey)[:30]}\n  {npub(pubkey)[30:]}",
            f"https://primal.net/p/{npub(pubkey)}",
            f"https://arbiter.example{player}/history/gomoku?limit=5",
            pubkey,
            pubkey[:8],
            short_npub(pubkey),
            f"Lantern ({short_npub(pubkey).replace('…', '...')})",
        ],
        match: [
            match_id.upper(),
            f'"{match_id}",',
            f"`{match_id[:40]}\r\n{match_id[40:]}`",
            f"{match_id[:20]}\u200b{match_id[20:]}",
            f"gomoku/{match_id}",
            f'{{"level":"info","job":"{"0" * 64}","game":"gomoku/{match_id}"}}',
            f"https://arbiter.example{match}?ply=7.",
            f"https://arbiter.example/api/v1{match}/evidence",
            f"https://njump.me/{nevent}",
            f"https://viewer.example/?id=nostr%3A{nevent}",
            f"{match_id[:8]}…",
            f"match-{match_id[:8]}.json",
        ],
        f"/matches/{world.ruled.id}": [world.ruled.claim.id[:8], world.ruled.events[-1].id[:8]],
        table: [
            f"“{game.id}”",
            game.announced("end").id,
            game.sent[0].id,
            f"https://arbiter.example{table}#day-1",
            f"werewolf/{npub(game.host.pubkey)}/{game.id} was judged",
        ],
        page_of(world.failed): [world.failed.sent[-1].id[:8]],
        f"/players/{npub(game.host.pubkey)}": [short_npub(game.host.pubkey)],
        "/": ["", "  "],
    }
    for path, forms in texts.items():
        for text in forms:
            assert (await search(client, text)).headers.get("Location") == path, text


async def test_a_dm_is_found_only_once_the_reveal_has_put_it_in_the_evidence(store, world, client):
    game = world.running
    dms = [game.told(game.who("wolf")[0])[0], game.sent[-1]]
    assert [(await search(client, dm.id)).status for dm in dms] == [404, 404]
    assert [(await search(client, dm.id[:8])).status for dm in dms] == [404, 404]

    fill(store, game.finish().events, game.now)

    assert [(await search(client, dm.id)).headers["Location"] for dm in dms] == [page_of(game)] * 2


async def test_a_search_that_finds_nothing_says_why_and_keeps_any_text_but_a_secret(world, client):
    secret, address = key("me").secret.hex(), npub(key("me").pubkey)
    nsec = nostr_sdk.SecretKey.parse(secret).to_bech32()
    for text, why, is_kept in [
        ('"><script>', "No player's name holds", True),
        (address[:-1], "not a valid npub", True),
        (short_npub(key("me").pubkey), "fits this shortened npub", True),
        ("abcdef12", "starts with these digits", True),
        ("https://viewer.example/about", "holds no whole id", True),
        (f"gomoku/{'0' * 64}", "no game, event or player", True),
        (f"werewolf/{world.verified.host.pubkey}/other", "no game, event or player", True),
        (secret, "no game, event or player", False),
        (f"{secret[:32]}\n{secret[32:]}", "no game, event or player", False),
        (secret[1:], "this has 63 characters", False),
        (f"{secret[:31]}o{secret[32:]}", "has other letters", False),
        (f"key = '{nsec.upper()}'", "That is a secret key", False),
        (
            "leader monkey parrot ring guide accident before fence cannon height naive bean",
            "No player",
            False,
        ),
    ]:
        response = await search(client, text)
        html = await response.text()
        assert (response.status, response.headers["Cache-Control"]) == (404, "no-store"), text
        assert why in unescape(html), text
        assert unescape(re.search(r'type="search" value="(.*?)"', html)[1]) == (text if is_kept else "")
        assert not any(part in html.lower() for part in ("<script>", secret[8:24], nsec[8:24], "monkey"))


async def test_odd_text_finds_nothing_and_breaks_nothing(client):
    odd = [
        "%",
        "%ff\0",
        "…",
        "\U0010ffff",
        "\u0301",
        "npub1" + "q" * 5000,
        "npub1qqqq…",
        "werewolf/npub1x/y",
        "[a",
        "+",
    ]
    assert [(await search(client, text)).status for text in odd] == [404] * len(odd)


async def test_players_are_found_by_any_part_of_the_names_that_they_go_by(store, world, get):
    async def names(text):
        return sorted(person["name"] for person in (await get("/api/v1/players", name=text))["items"])

    heron, signed_up = world.ruled.black, list(world.verified.keys.values())[2]
    assert (await get("/api/v1/players", name="ERO"))["items"][0]["npub"] == npub(heron.pubkey)
    assert await names("player 2") == ["Player 2"] * 3
    assert await names('onerror="hacked()">]]>') != []

    long_name = "Zoë  the\tGreat Grey Owl 鷺"
    renamed = heron.sign(PROFILE, [], json.dumps({"name": long_name}), START + 1)
    older = heron.sign(PROFILE, [], json.dumps({"name": "Egret"}), START - 1)
    fill(store, [renamed, older, profile(signed_up, "Wren")], NOW)

    for text in ("zoe the great grey", "鷺", "great grey owl"):
        assert await names(text) == ["Zoë  the Great Grey Owl 鷺"]
    for text in ("heron", "egret", "zoe the great gray", "\0"):
        assert await names(text) == []
    assert (await names("wren"), await names("player 2")) == (["Wren"], ["Player 2", "Player 2", "Wren"])


async def test_pages_of_names_give_each_player_once_and_a_crowd_does_not_bury_a_rated_one(store, client, get):
    crowd = sorted((key(n) for n in range(9)), key=lambda each: each.pubkey)
    play(store, *(Match(black=each, accepted=False) for each in crowd[:-1]))
    play(store, resigned(crowd[-1], key("other"), 0))
    fill(store, [profile(each, "Banana banana") for each in crowd], NOW)

    found, cursor = [], ""
    while cursor is not None:
        page = await get("/api/v1/players", name="ana", limit=2, cursor=cursor)
        found, cursor = found + [person["pubkey"] for person in page["items"]], page["next"]

    assert sorted(found) == [each.pubkey for each in crowd]
    html = await (await client.get("/search?q=banana&limit=2")).text()
    assert re.findall(r"/players/(\w+)", html) == [npub(pubkey) for pubkey in [found[-1], *found[:2]]]


async def test_a_name_does_not_take_the_place_of_the_game_whose_id_it_copies(store, world, client):
    copied = world.verified.id
    fill(store, [world.villain.sign(PROFILE, [], json.dumps({"name": copied}), NOW)], NOW)

    html = await (await search(client, copied)).text()

    assert page_of(world.verified) in html and npub(world.villain.pubkey) in html


async def test_mend_a_search_find_a_player_and_follow_its_chart_to_a_game(world, page):
    await page.goto("/")
    box = page.get_by_role("searchbox")
    await box.fill("herron")
    await page.keyboard.press("Enter")
    await expect(page.locator("h1")).to_have_text("Nothing found")
    await expect(box).to_have_value("herron")

    await box.fill("hero")
    await page.keyboard.press("Enter")
    await page.get_by_role("link", name=f"Heron {short_npub(world.ruled.black.pubkey)}").click()
    await page.get_by_role("link", name="1 dispute").click()
    await expect(page.locator(".rows > li")).to_contain_text(["a ruling settled the dispute"])

    await page.go_back(wait_until="commit")  # The browser kept the page, so it does not load again.
    await page.locator(".chart rect").last.click()
    await expect(page).to_have_url(re.compile(f"/matches/{world.ruled.id}$"))


async def test_a_sign_ups_name_and_both_names_of_a_profile_are_found(store, page):
    """The game's host is not listed, and has seated nobody yet."""
    game, both = Game(start=NOW - 60), key("both")
    entrant = next(iter(game.keys.values()))
    sign_up = entrant.sign(SIGN_UP, game_tags(game.id), '{"name":"Marigold"}', NOW - 50)
    names = both.sign(PROFILE, [], '{"name":"plover","display_name":"Golden Bird"}', NOW)
    fill(store, [game.announced("open"), sign_up, *Match(black=both).events, names], NOW)
    for text, shown in (("marig", "Marigold"), ("plover", "Golden Bird"), ("golden", "Golden Bird")):
        await page.goto(f"/search?q={text}")
        await expect(page.locator(".person bdi")).to_have_text([shown])
