from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from tests.arbiter.web.commons import NOW, disputed
from tests.support.matches import START, Match, key
from tests.support.stores import fill
from workers.store import outbox, ruling_schedule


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
