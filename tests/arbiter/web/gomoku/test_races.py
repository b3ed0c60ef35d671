import pytest
from playwright.async_api import expect

from engine.evidence import DAY_S
from engine.gomoku import race_lists
from engine.gomoku.pipeline import match_ref
from tests.arbiter.web.commons import NOW, profile
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.stores import fill, judge_all
from workers.store import judging, lists, outbox, races

US, RIVAL, BUNGLER = key("arbiter"), key("rival"), key("bungler")
DUE = NOW - 100


@pytest.fixture(autouse=True)
def _ours(store):
    store.claim_for(US.pubkey)


def disputed(days=2):
    match = Match(BLACK_WINS, NOW - days * DAY_S, name=days)
    match.dispute(at=DUE + 2 - days)
    return match


def send_ours(store, match, at):
    ruling = match.ruling(US, "first", at=at)
    relays = {"ws://a": outbox.Delivery("accepted", attempts=1)}
    outbox.add(store, outbox.Signed(match_ref(match.id), "decision", DUE, ruling, relays))
    return ruling


async def test_a_race_says_who_ruled_when_and_who_won(store, get, client):
    match = disputed()
    ours = send_ours(store, match, DUE + 1)
    backdated, wrong = match.ruling(RIVAL, "first", at=DUE), match.ruling(BUNGLER, "second", at=DUE + 2)
    fill(store, match.events, NOW, {ours.id: DUE + 1.25, backdated.id: DUE + 30.5})

    def entry(event, right, seen, grade, **marks):
        arbiter = {"pubkey": event.pubkey, "right": right, "wrong": 1 - right}
        times = {"date": event.created_at, "time": event.created_at, "seen": seen}
        plain = {"is_ours": False, "looks_backdated": False}
        return {"id": event.id, "arbiter": arbiter, **times, "grade": grade, **plain, **marks}

    assert (await get("/api/v1/races"))["items"] == [
        {
            "match": match.id,
            "due": DUE,
            "rulings": [
                entry(backdated, 1, DUE + 30.5, "right", looks_backdated=True),
                entry(ours, 1, DUE + 1.25, "right", is_ours=True),
                entry(wrong, 0, None, "wrong-result"),
            ],
            "winner": backdated.id,
            "won_by": "earliest",
            "our_part": "lost",
            "summary": "We lost: their ruling was the earliest correct one.",
        }
    ]
    text = await (await client.get("/races")).text()
    for words in ("We lost", "looks backdated", "Seen 30.50 s after", "0 right, 1 wrong", "won 0 of 1 race"):
        assert words in text


async def test_races_are_paged_and_each_gives_our_part(store, get):
    alone, tied, beaten, unsettled, unruled = matches = [disputed(days) for days in range(2, 7)]
    send_ours(store, alone, DUE)
    lowest = min(send_ours(store, tied, DUE).id, tied.ruling(RIVAL, "first", at=DUE).id)
    seen = {beaten.ruling(RIVAL, "first", at=DUE).id: DUE}
    unsettled.ruling(RIVAL, "second", at=DUE)
    fill(store, [event for match in matches for event in match.events], NOW, seen)

    first = await get("/api/v1/races", limit=3)
    rest = await get("/api/v1/races", limit=3, cursor=first["next"])
    found = {race["match"]: race for race in first["items"] + rest["items"]}
    assert (list(found), rest["next"]) == ([match.id for match in matches if match is not unruled], None)
    assert (found[alone.id]["our_part"], found[alone.id]["won_by"]) == ("won", "only-correct")
    assert (found[tied.id]["winner"], found[tied.id]["won_by"]) == (lowest, "lowest-id")
    assert found[beaten.id]["summary"].startswith("We sent nothing, because a rival was first")
    assert (found[unsettled.id]["our_part"], found[unsettled.id]["winner"]) == ("undecided", None)
    assert found[beaten.id]["rulings"][0]["arbiter"] == {"pubkey": RIVAL.pubkey, "right": 2, "wrong": 1}


async def test_a_ruling_that_is_refuted_later_moves_to_the_wrong_count_and_wins_nothing(store, get):
    match = Match(["h8"], NOW - 3 * DAY_S)
    match.dispute(at=DUE)
    match.ruling(US, "first", at=DUE, reason="timeout")
    fill(store, match.events, NOW)
    assert races.won_and_lost(store) == (1, 0)
    fill(store, [match.play("a1"), match.play("i8")], NOW)
    (race,) = (await get("/api/v1/races"))["items"]
    assert race["rulings"][0]["arbiter"] == {"pubkey": US.pubkey, "right": 0, "wrong": 1}
    assert races.won_and_lost(store) == (0, 0)


async def test_many_keys_add_few_counts_which_are_the_same_when_judged_again(store, get):
    match = disputed()
    junk = [match.ruling(key(number), "second", at=DUE) for number in range(100)]
    match.ruling(RIVAL, "first", at=DUE + 1)
    fill(store, match.events, NOW)
    wrong_lists = [race_lists.ruled_wrongly_by(ruling.pubkey) for ruling in junk]
    assert sum(lists.sizes(store, wrong_lists)) == race_lists.MAX_COUNTED - 1
    assert lists.size(store, race_lists.ruled_rightly_by(RIVAL.pubkey)) == 1

    before = await get("/api/v1/races")
    judging.judge_all_again(store, NOW)
    judge_all(store, NOW)
    assert await get("/api/v1/races") == before


async def test_every_field_of_a_race_is_described(get):
    schemas = (await get("/openapi.json"))["components"]["schemas"]
    for name in ("Race", "RaceEntry", "ArbiterRecord"):
        assert all(field.get("description") for field in schemas[name]["properties"].values())


async def test_races_and_disputes_go_by_the_disputes_date_and_count_only_since_we_watched(store, page):
    before_us, lost = Match(BLACK_WINS, NOW - 3 * DAY_S), Match(BLACK_WINS, NOW - 9 * DAY_S)
    before_us.ruling(RIVAL, "first", at=before_us.dispute(at=NOW - DAY_S).created_at)
    witnessed = lost.ruling(RIVAL, "first", at=lost.dispute(at=DUE).created_at)
    fill(store, [*before_us.events, *lost.events, profile(RIVAL, "Umpire")], NOW, {witnessed.id: DUE})

    await page.goto("/races")
    await expect(page.locator(".lede")).to_contain_text("won 0 of 1 race")
    await expect(page.locator("section h2")).to_contain_text([lost.id[:8], before_us.id[:8]])
    await expect(page.locator("section > p")).to_contain_text(
        ["a rival was first", "before this arbiter watched"]
    )
    await expect(page.locator(".person bdi")).to_have_text(["Umpire", "Umpire"])
    for path, rows in (("/disputes", "li"), ("/", "section:has-text('Latest disputes') li")):
        await page.goto(path)
        keys = await page.locator(f"main {rows}").evaluate_all("all => all.map((row) => row.dataset.key)")
        assert keys == [lost.id, before_us.id]
