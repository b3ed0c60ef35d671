"""What a match's page and its rows tell a visitor."""

import re

import msgspec
import pytest
from playwright.async_api import expect

from arbiter.nostr.nip19 import npub, short_npub
from engine.events import Event
from engine.evidence import DAY_S
from engine.gomoku.pipeline import MAX_IGNORED
from engine.gomoku.protocol import RESULT
from tests.arbiter.web.commons import LONG_GAME, NOW, page_of
from tests.conformance import run
from tests.engine.gomoku.helpers import live
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.stores import fill
from workers.store import coverage


@pytest.fixture
def show(store, read):
    async def text_of(match, query=""):
        fill(store, match.events, NOW)
        return await read(f"/matches/{match.id}{query}")

    return text_of


async def test_a_loss_on_time_shows_the_move_with_the_wrong_ply_tag(show):
    match = Match(["h8", "a1", "i8"])
    match.move(6, "c3")
    match.dispute()
    text = await show(match)
    assert "c3 for ply 6 did not count: its ply tag says 6, but ply 4 was owed" in text
    assert "the game had ended" not in text and "No move by this player" not in text


async def test_a_dispute_during_play_is_kept_and_its_row_shows_its_own_age(show, read):
    match = Match(["h8"], NOW - 20 * 3600)
    match.dispute(at=NOW - 300)
    for text in (await show(match), await read("/disputes")):
        assert "The dispute is kept" in text and "No ruling is coming" not in text
    assert "disputed 5 minutes ago" in await read("/disputes")


async def test_an_agreement_is_said_to_replace_a_ruling(show):
    match = Match(BLACK_WINS)
    ruled_at = match.dispute().created_at
    match.ruling(key("arbiter"), "first", at=ruled_at)
    for player in (match.black, match.white):
        match.result(player, "draw", at=ruled_at + 60)
    text = await show(match)
    assert "agreement replaced the ruling. The ruling found: Black wins after 9 plies" in text
    assert "No ruling is coming" not in text and "settled the match" not in text


async def test_an_overdue_match_warns_of_a_relay_that_we_cannot_hear(store, show, read):
    match = Match(["h8"], NOW - 2 * DAY_S)
    heard = coverage.RelayState(live_since=NOW - 60, heard_at=NOW, caught_up_at=NOW)
    coverage.watch(store, ["ws://127.0.0.1:7001"])
    coverage.save(store, "ws://127.0.0.1:7001", heard)
    assert "may exist" not in await show(match)

    coverage.watch(store, ["ws://127.0.0.1:7001", "ws://127.0.0.1:7002"])
    coverage.save(store, "ws://127.0.0.1:7001", heard)
    for text in (await show(match), await read("/matches"), await read("/")):
        assert "may exist. This arbiter cannot hear ws://127.0.0.1:7002. See its status" in text


async def test_an_invitation_does_not_pose_as_an_open_challenge(show, read):
    invitation = Match(accepted=False, invite=key("guest").pubkey)
    assert "invitation The challenge is waiting for the invited player" in await show(invitation)
    assert re.search("invites npub1.* invitation opened", await read("/matches?status=open"))
    assert "No recent challenge is open to anyone" in await read("/")


@pytest.mark.parametrize(
    ("ply", "caption"),
    [("7.", "7. Black k8"), ("7),", "7. Black k8"), ("0", "Before the"), ("x", "9. "), ("9" * 5000, "9. ")],
    ids=lambda value: value[:8],
)
async def test_a_mangled_link_to_a_ply_still_opens(show, ply, caption):
    assert f"‹ {caption}" in await show(Match(BLACK_WINS), f"?ply={ply}")  # noqa: RUF001


async def test_a_verdict_that_was_cut_says_so(show):
    match = Match(["h8"])
    for _ in range(MAX_IGNORED + 2):
        match.move(2, "h8")
    assert "leaves out 2 more" in await show(match)


async def test_the_commands_of_check_it_yourself_cover_installing_and_the_download(world, client):
    html = await (await client.get(f"/matches/{world.ruled.id}")).text()
    file = re.search(r'download="([^"]*json)"', html)[1]
    assert html.index("pip install") < html.index(f"<code>arbiter verify {file}</code>")


async def test_game_pages_link_the_rules_that_they_cite_and_give_no_bare_seconds(store, world, client, read):
    brief = Match(["h8"])
    brief.move(2, "a1", at=brief.time + DAY_S + 60 + 18_345)
    brief.dispute()
    fill(store, brief.events, NOW)
    matches = [brief, world.ruled, world.timed_out, world.agreed]
    for path in [*(f"/matches/{each.id}" for each in matches), page_of(world.failed), "/disputes"]:
        assert re.findall(r"(?<!rule )\b[EGWVF]\d\d?\b|\d s\b|DatedQuery", await read(path)) == [], path
    html = await (await client.get(f"/matches/{brief.id}")).text()
    assert 'href="/rules/ratings#F3"' in html and "5 hours 5 minutes after" in html


async def test_the_players_and_the_step_buttons_need_no_scrolling(store, page):
    match = Match(LONG_GAME)
    fill(store, match.events, NOW)
    await page.goto(f"/matches/{match.id}")
    for width, height in [(360, 640), (1280, 600)]:
        await page.set_viewport_size({"width": width, "height": height})
        await expect(page.locator(".seats")).to_be_in_viewport(ratio=1)
        await expect(page.locator(".steps")).to_be_in_viewport(ratio=1)


async def test_game_pages_cut_nothing_off_with_large_text_on_a_phone(world, page):
    await page.set_viewport_size({"width": 375, "height": 700})
    for path in ["/", f"/matches/{world.timed_out.id}", page_of(world.failed), "/rules/gomoku"]:
        await page.goto(path)
        cut = await page.evaluate(
            """() => {
                document.documentElement.style.fontSize = "24px";
                return [...document.querySelectorAll("html, h2, .rows, .card:not(.flush)")]
                    .filter((box) => box.scrollWidth > box.clientWidth)
                    .map((box) => box.innerText.slice(0, 60));
            }"""
        )
        assert cut == [], path


async def test_the_filter_for_pending_disputes_says_so_and_leads_to_them_all(world, client):
    player = npub(world.villain.pubkey)
    html = await (await client.get("/matches", params={"player": player, "status": "disputed"})).text()
    assert 'aria-current="true">awaiting a ruling<' in html and f'href="/disputes?player={player}"' in html


async def test_without_javascript_a_step_on_a_phone_keeps_the_board_in_view(world, client, page):
    window = await page.context.browser.new_context(java_script_enabled=False)
    tab = await window.new_page()
    await tab.set_viewport_size({"width": 375, "height": 550})
    await tab.goto(str(client.make_url(f"/matches/{world.ruled.id}")))
    await tab.get_by_role("link", name="Previous ply").click()
    await expect(tab.locator(".move:visible")).to_have_count(32)
    await expect(tab.locator(".board")).to_be_in_viewport(ratio=1)
    await window.close()


async def test_the_disputes_show_the_date_by_which_they_are_sorted(world, read):
    ages = re.findall(r"opened (\d) days ago disputed (.*?) ago", await read("/disputes"))
    assert ages == [("2", "23 hours"), ("3", "1 day")]


async def test_on_a_phone_a_tap_on_a_move_brings_the_board_into_view(world, page):
    await page.set_viewport_size({"width": 360, "height": 640})
    await page.goto(f"/matches/{world.ruled.id}")
    move = page.get_by_role("link", name="5 h9", exact=True)
    await move.scroll_into_view_if_needed()
    await expect(page.locator("#board")).not_to_be_in_viewport(ratio=0.5)
    await move.click()
    await expect(page.locator("#board")).to_be_in_viewport(ratio=0.99)
    await expect(page.locator("#board .move:visible")).to_have_count(5)


async def test_a_dry_run_promises_no_ruling(store, page):
    waiting, running = Match(BLACK_WINS, NOW - 900), Match(["h8"], NOW - 900)
    store.set_meta("dry_run", "yes")  # As the publisher does. The site may be another process.
    for match in (waiting, running):
        match.dispute(at=NOW - 1)
        fill(store, match.events, NOW)
        await page.goto(f"/matches/{match.id}")
        await expect(page.locator("#dispute")).to_contain_text(
            "No ruling is coming. This arbiter is on a dry run"
        )


async def test_a_failed_claim_is_given_the_reason_that_the_judge_applied(store, page):
    early, own_turn, ahead = (Match(["h8"], NOW - age_s) for age_s in (900, 901, DAY_S + 900))
    early.result(early.black, "first", "timeout", at=NOW - 5)
    own_turn.result(own_turn.white, "second", "timeout", at=NOW - 5)
    ahead.result(ahead.black, "first", "timeout", at=NOW + 300)
    for match, reason in ((early, "too early"), (own_turn, "the claimant's own"), (ahead, "dated ahead")):
        fill(store, match.events, NOW)
        await page.goto(f"/matches/{match.id}")
        text = await page.locator("#dispute").inner_text()
        assert reason in text and ("too early" in text) == (match is early)


async def test_a_loss_on_time_shows_a_backdated_move_and_one_dated_in_milliseconds(store, page):
    for date, words in ((NOW - 9 * DAY_S, "backdated"), (1000 * NOW, f"{1000 * NOW} (which may be in milli")):
        match = Match(["h8", "a1", "h9"], NOW - 3 * DAY_S)
        match.move(4, "b2", at=date)
        match.result(match.black, "first", "timeout", at=NOW - 5)
        fill(store, match.events, NOW)
        await page.goto(f"/matches/{match.id}")
        text = await page.locator("#timeout").inner_text()
        assert "b2 for ply 4 did not count" in text and words in text and "No move" not in text


async def test_an_ignored_event_names_its_signer(store, page):
    match, stranger = Match(["h8"], NOW - 900), key("stranger")
    match.move(2, "a1", signer=stranger)
    fill(store, match.events, NOW)
    await page.goto(f"/matches/{match.id}")
    await page.locator("#ignored").get_by_role("link", name=short_npub(stranger.pubkey)).click()
    assert page.url.endswith(npub(stranger.pubkey))


async def test_a_fork_shows_both_versions_and_tells_the_winner_that_signing_settles_it(store, page):
    """White slips in another ply 8, with an earlier date, just before Black makes five."""
    match = Match(BLACK_WINS[:7], NOW - 900)
    block = match.move(8, BLACK_WINS[8], at=match.time + 1)
    match.play(BLACK_WINS[7])
    seen = {event.id: event.created_at for event in match.events} | {block.id: match.time + 1}
    five = match.play(BLACK_WINS[8])
    seen[five.id] = five.created_at
    fill(store, match.events, NOW, seen)

    await page.clock.install()
    await page.goto(f"/matches/{match.id}")
    await expect(page.locator(".eyebrow")).to_contain_text("contested")
    await expect(page.locator("#fork .card > p").first).to_contain_text(
        f"{short_npub(match.white.pubkey)} forked"
    )
    await expect(page.locator("#fork .board")).to_have_count(2)
    await expect(page.locator("#board .version:visible")).to_have_count(2)
    await expect(page.locator("#board .left-out")).to_have_attribute("data-point", BLACK_WINS[7])
    await expect(page.locator("#to-settle p")).to_contain_text([short_npub(match.black.pubkey)])
    await expect(page.locator("#to-settle")).to_contain_text("signing its result will settle the match")

    content = await page.locator("#to-settle pre").inner_text()
    fill(store, [match.sign(match.black, RESULT, content, at=NOW - 1)], NOW)
    await page.clock.fast_forward(60_000)
    await expect(page.locator("#fork")).to_contain_text("The reading that stands is the match as it arrived.")
    await expect(page.locator("h1")).to_contain_text("Black wins")
    await expect(page.locator("#board .left-out")).to_have_attribute("data-point", BLACK_WINS[8])
    await expect(page.locator("#to-settle")).to_have_count(0)


async def test_a_deferred_ruling_says_until_when_and_is_not_shown_as_queued(store, client):
    match = Match([*BLACK_WINS[:3], "j8"], start=NOW - DAY_S - 600)
    match.move(4, "a2")
    match.move(5, "j8")
    match.dispute(match.white, at=NOW - 1)
    fill(store, match.events, NOW, live(match))
    verdict = await (await client.get(f"/api/v1/matches/{match.id}")).json()
    assert (verdict["ruling_deferred_until"], verdict["waiting_for"]) == (match.time + 2 * DAY_S, None)
    assert "Our ruling is deferred until" in await (await client.get(f"/matches/{match.id}")).text()


async def test_every_forked_conformance_case_has_a_page(store, client):
    forks = set()
    for case in run.load(run.CASES, "gomoku"):
        if "seen" in case:
            fill(store, [msgspec.convert(each, Event) for each in case["events"]], case["now"], case["seen"])
            fork = (await (await client.get(f"/api/v1/matches/{case['id']}")).json())["fork"]
            text = await (await client.get(f"/matches/{case['id']}")).text()
            assert "Check it yourself" in text and ('id="fork"' in text) == bool(fork), case["name"]
            forks.add(fork and fork["type"])
    assert forks >= {"two-versions", "resignation", "seat", "second-version"}
