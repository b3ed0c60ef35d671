import asyncio
import json
import re

import pytest
from playwright.async_api import expect

from arbiter.web.site import Limits
from engine import jsontext
from engine.evidence import DAY_S
from engine.gomoku.review.reviewer import review
from tests.arbiter.web.commons import play
from tests.support.matches import BLACK_WINS, START, Match, hash_of, key
from tests.support.positions import BLUNDERS
from tests.support.waiting import eventually
from workers import reviews as jobs
from workers.queue import Queues

ANN, BO = key("Ann"), key("Bo")


@pytest.fixture
def waiting(store, bus):
    return Queues(store, bus).reviews


@pytest.fixture
def work(store, waiting, compiled_search):
    """What a reviewer would do."""

    def run():
        for job in waiting.jobs:
            jobs.make(store, *job.args)
            job.delete()

    return run


@pytest.fixture
def match(store):
    match = Match(BLUNDERS, black=ANN, white=BO)
    play(store, match)
    return match


@pytest.mark.parametrize("limits", [Limits(review_wait_s=170)])
async def test_a_request_waits_for_its_review_which_is_then_kept(get, match, waiting, work):
    path = f"/api/v1/matches/{match.id}/review"
    asking = asyncio.create_task(get(path))
    await eventually(lambda: waiting.count)
    work()
    assert await asking == json.loads(jsontext.dumps(review(match.id, BLUNDERS, "first")))
    assert await get(path) == await asking


@pytest.mark.parametrize("limits", [Limits(review_wait_s=0.01), Limits(waiting_for_reviews=0)])
async def test_a_request_that_cannot_wait_is_told_to_ask_again(client, match, waiting):
    response = await client.get(f"/api/v1/matches/{match.id}/review")
    assert (response.status, response.headers["Retry-After"], waiting.count) == (202, "5", 1)


async def test_a_running_match_gets_no_review(store, get, read, waiting):
    running = Match(BLUNDERS[:8])
    play(store, running)
    assert "advice" in (await get(f"/api/v1/matches/{running.id}/review", 409))["detail"]
    assert "Review" not in await read(f"/matches/{running.id}")
    assert "Review" not in await read(f"/matches/{running.id}/review/7-forced-win")
    assert waiting.count == 0


async def test_a_contested_match_is_nobodys_loss(store, client, get, read, waiting):
    """White slips in a block with an earlier date, and claims on time the match that Black saw itself win."""
    match = Match(BLACK_WINS[:7], START, ANN, BO)
    match.move(8, BLACK_WINS[8], at=match.time + 1)
    forked = match.events[-1]
    match.play(BLACK_WINS[7])
    seen = {event.id: event.created_at for event in match.events} | {forked.id: match.time + 1}
    five, shown = match.play(BLACK_WINS[8]), [*BLACK_WINS[:7], BLACK_WINS[8]]
    claim = match.result(BO, "second", "timeout", match.time + 2 * DAY_S, plies=8, final_hash=hash_of(shown))
    play(store, match, seen=seen | {event.id: event.created_at for event in (five, claim)})
    path = f"/api/v1/matches/{match.id}"
    verdict = await get(path)
    assert verdict["contested"] and verdict["outcome"]["result"] == "second"

    assert "contested" in (await get(f"{path}/review", 409))["detail"]
    assert "Review" not in await read(f"/matches/{match.id}")
    assert "were lost" not in await read(f"/players/{ANN.pubkey}")
    assert "RE[?]" in await (await client.get(f"/api/v1/players/{BO.pubkey}/sgf")).text()
    assert waiting.count == 0


async def test_a_players_page_says_how_its_matches_were_lost(store, client, read, match, work):
    open_four = Match([*BLUNDERS[:7], "g8", "l8"], START + 100, ANN, BO)
    resigned, late = Match(["h8"], START + 200, ANN, BO), Match(["h8"], START + 300, ANN, BO)
    resigned.resign(BO)
    late.result(ANN, "first", "timeout", at=late.time + DAY_S + 1)
    play(store, open_four, resigned, late, Match(BLUNDERS, START + 400, BO, ANN))
    losses = 'section id="losses"'
    assert re.search(r"Being reviewed .* 3 Lost on time", await read(f"/players/{BO.pubkey}", losses))

    work()

    words = await read(f"/players/{BO.pubkey}", losses)
    assert words.endswith(
        f"Lost on time {late.id[:8]} 1 Resigned {resigned.id[:8]} 1"
        f" Allowed a forced win Ply 6 of {open_four.id[:8]} 1 Missed a block Ply 10 of {match.id[:8]} 1"
    )
    html = await (await client.get(f"/players/{BO.pubkey}")).text()
    (example,) = re.findall(rf'href="(/matches/{match.id}/review/[^"]+)"', html)
    assert "a five that l8 would have blocked" in await read(example, "h1")


async def test_a_reader_chooses_a_moment_and_steps_through_its_line(page, match, work):
    stones, caption = page.locator("#board .move:visible"), page.locator(".steps output")
    await page.goto(f"/matches/{match.id}")
    await expect(page.locator("#review")).to_contain_text("being made")
    work()
    await expect(page.locator(".plies .moment")).to_have_text(["??", "win", "??", "??"])

    await expect(page.locator(".better:visible")).to_have_count(0)
    await page.get_by_role("link", name="9 c2").click()
    await expect(page.locator(".better:visible")).to_have_attribute("cx", "12")  # Column l.

    await page.locator(".plies .moment").first.click()
    await expect(page.locator("h1")).to_contain_text("Black then had a forced win")
    await expect(caption).to_contain_text("7. Black k8")
    await expect(stones).to_have_count(7)
    await page.wait_for_load_state()
    await page.keyboard.press("ArrowRight")
    await page.get_by_label("Next ply").click()
    await expect(caption).to_contain_text("9. Black l8")
    await expect(page.locator("#board .proposed:visible")).to_have_count(3)
    await expect(page.locator("#five")).to_be_visible()
    await page.reload()
    await expect(stones).to_have_count(9)

    await page.get_by_role("link", name="Back to the match").click()
    await expect(caption).to_contain_text("6. White a15")
