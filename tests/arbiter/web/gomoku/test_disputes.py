import pytest

from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from tests.arbiter.web.commons import NOW, disputed
from tests.support.matches import BLACK_WINS, START, WHITE_WINS, Match, key
from tests.support.stores import fill, judge_all
from workers import ratings
from workers.store import judging, outbox, ruling_schedule, topics


async def test_a_due_ruling_says_what_it_waits_for(store, bus, get, serve):
    match = disputed()
    fill(store, match.events, NOW)
    path = f"/api/v1/matches/{match.id}"
    assert "none is running" in (await get(path))["waiting_for"]
    bus.lock("publisher", 3600).acquire()
    assert "slot" in (await get(path))["waiting_for"]
    ruling_schedule.hold(store, match_ref(match.id), ruling_schedule.Hold("a read of ws://relay"))
    for listed in ("/api/v1/matches", "/api/v1/disputes"):
        assert (await get(listed))["items"][0]["waiting_for"] == "a read of ws://relay"

    before_it_is_due = await (await serve(clock=lambda: START)).get(path)
    assert (await before_it_is_due.json())["waiting_for"] is None


async def test_a_dispute_shows_grades_and_relays(store, get):
    match = disputed()
    wrong = match.ruling(key("rival"), "second", at=match.claim.created_at)
    ours = match.ruling(key("us"), "first", at=match.claim.created_at + 1)
    relays = {"ws://a": outbox.Delivery("accepted"), "ws://b": outbox.Delivery("refused", message="blocked")}
    outbox.add(store, outbox.Signed(match_ref(match.id), "decision", 0, ours, relays))
    fill(store, match.events, NOW)

    report = await get(f"/api/v1/disputes/{wrong.id}")

    assert [ruling["grade"] for ruling in report["rulings"]] == ["wrong-result", "right"]
    assert report["ruling"] == report["our_rulings"][0]["id"] == ours.id
    assert report["our_rulings"][0]["relays"][1] == {
        "url": "ws://b",
        "state": "refused",
        "message": "blocked",
    }
    assert report["no_ruling_because"] is None


async def test_the_dispute_list_says_why_no_ruling_is_coming(store, get):
    claimed, early, running, agreed, quiet = (Match(["h8"]) for _ in range(5))
    claimed.result(claimed.black, "first", "timeout", at=claimed.time + DAY_S + 1)
    early.dispute(at=early.time + 1)
    running.play("a1", at=NOW - 5)
    running.dispute(at=NOW - 1)
    agreed.dispute(at=agreed.time + 1)
    agreed.result(agreed.black, "draw")
    agreed.result(agreed.white, "draw")
    fill(store, [event for each in (claimed, early, running, agreed, quiet) for event in each.events], NOW)

    items = (await get("/api/v1/disputes"))["items"]

    for field, reasons in {
        "no_ruling_because": {claimed.id: "claim is valid", agreed.id: "G11"},
        "dispute_kept_because": {early.id: "dated after the deadline", running.id: "will be ruled on"},
    }.items():
        why = {item["id"]: item[field] for item in items if item[field]}
        assert why.keys() == reasons.keys()
        assert all(reason in why[match_id] for match_id, reason in reasons.items())


async def test_a_withheld_ruling_is_explained_and_counted(store, get, read):
    fill(store, (match := disputed()).events, NOW)
    ruling_schedule.hold(store, match_ref(match.id), ruling_schedule.Hold("a flood", is_withheld=True))
    report = await get(f"/api/v1/disputes/{match.id}")
    assert (report["no_ruling_because"], report["dispute_kept_because"]) == (
        "This arbiter will not rule: a flood.",
        None,
    )
    assert "will not rule: a flood" in await read(f"/matches/{match.id}")
    assert (await get("/api/v1/status"))["rulings_withheld"] == 1


def fill_without_all_events_of(store, match, flooder):
    fill(store, match.events, NOW)
    topics.note_lost(store, {match_ref(match.id): [flooder.pubkey]})
    judging.judge_all_again(store, NOW)
    judge_all(store, NOW)
    ratings.finish(store, NOW)


@pytest.mark.parametrize("flooder", ["the seeming winner", "the loser", "the winner, and both agree"])
async def test_a_flood_wins_no_points_and_saves_none(store, get, read, flooder):
    """The loser's signature would settle the match, so it must not be asked to sign what may be made up."""
    match, is_in_doubt = Match(BLACK_WINS), flooder == "the seeming winner"
    if "agree" in flooder:
        match.result(match.black, "first")
        match.result(match.white, "first")
    fill_without_all_events_of(store, match, match.white if flooder == "the loser" else match.black)

    verdict = await get(f"/api/v1/matches/{match.id}")
    inbox = await get(f"/api/v1/players/{match.white.pubkey}/inbox")
    page = await read(f"/matches/{match.id}")

    assert verdict["outcome"]["result"] == "first"
    assert (await get(f"/api/v1/matches/{match.id}/rating"))["rated"] != is_in_doubt
    assert ("sign-result" in str(inbox)) == ("The result to sign" in page) == (flooder == "the loser")
    assert (verdict["result_content"] is None) == verdict["outcome_in_doubt"] == is_in_doubt
    assert ("may give another verdict" in page) == is_in_doubt


async def test_a_ruling_that_suits_a_flooders_part_of_the_record_is_no_news(store, get, read):
    match = Match(WHITE_WINS)
    match.ruling(key("accomplice"), "second", at=match.dispute().created_at + 1)
    fill_without_all_events_of(store, match, match.white)
    assert (await get(f"/api/v1/matches/{match.id}"))["settled_by"] == "ruling"
    assert match.id not in str(await get("/api/v1/feed"))
    assert "may give another verdict" in await read(f"/matches/{match.id}")
