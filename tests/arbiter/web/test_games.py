import asyncio
import json

import nostr_sdk
import pytest

from arbiter.files import Contents
from arbiter.nostr.nip19 import npub
from engine import jsontext
from engine.evidence import DAY_S
from engine.gomoku import admission
from engine.gomoku.pipeline import match_ref
from engine.nip04 import DM
from tests.arbiter.web.commons import NOW
from tests.support.matches import BLACK_WINS, START, WHITE_WINS, Match, key
from tests.support.stores import fill
from tests.support.werewolf import Game
from workers import backup
from workers.store import Policy, outbox, redis_keys, ruling_schedule


def offline(bundle):
    contents = Contents()
    contents.read("bundle", json.dumps(bundle))
    contents.verify()
    [verdict] = contents.bundles[0].verdicts(None, 0)
    return json.loads(jsontext.dumps(verdict))


def disputed(**settings):
    match = Match(BLACK_WINS, **settings)
    match.claim = match.dispute()
    return match


async def test_a_match_is_found_by_any_id_in_any_form(store, get):
    match = disputed()
    fill(store, match.events, NOW)
    note = nostr_sdk.EventId.parse(match.id).to_bech32()
    for given in (match.id, match.id.upper(), note, match.claim.id, match.events[3].id):
        for kind in ("matches", "disputes"):
            assert (await get(f"/api/v1/{kind}/{given}"))["id"] == match.id
    assert (await get(f"/api/v1/matches/{'0' * 64}", 404))["status"] == 404
    assert "not an id" in (await get("/api/v1/matches/nonsense", 404))["detail"]


async def test_a_match_bundle_gives_the_same_verdict(store, get):
    store.set_policy(Policy(dispute_wait_s=5), NOW)
    match = Match(BLACK_WINS)
    rewrite = match.move(1, "o15", at=match.events[2].created_at - 1)
    match.ruling(key("rival"), "first", at=match.dispute(at=match.time + 20).created_at)
    seen = {event.id: event.created_at + 0.5 for event in match.events} | {rewrite.id: match.time + 5}
    fill(store, match.events, NOW, seen)

    verdict = await get(f"/api/v1/matches/{match.id}")

    assert (verdict["settled_by"], verdict["ignored"][0]["why"]) == ("ruling", "rewrite")
    assert offline(await get(f"/api/v1/matches/{match.id}/evidence")) == verdict


@pytest.mark.parametrize("revealed", [False, True])
async def test_a_werewolf_bundle_gives_the_same_verdict_and_hides_dms_until_the_reveal(store, get, revealed):
    game = Game().finish() if revealed else Game().night()
    store.set_policy(Policy(listed_hosts=[game.host.pubkey]), NOW)
    fill(store, game.events, NOW, {event.id: event.created_at for event in game.events})
    path = f"/api/v1/werewolf/{npub(game.host.pubkey)}/{game.id}"

    bundle = await get(f"{path}/evidence")

    assert offline(bundle) == await get(path)
    shown = {event.id for event in game.events if revealed or event.kind != DM}
    assert {event["id"] for event in bundle["events"]} == set(bundle["seen"]) == shown


async def test_a_due_ruling_says_what_it_waits_for(store, get, serve):
    match = disputed()
    fill(store, match.events, NOW)
    path = f"/api/v1/matches/{match.id}"
    assert "none is running" in (await get(path))["waiting_for"]
    store._redis.set(redis_keys.LOCK + "publisher", 1)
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


@pytest.mark.parametrize("flood", [0, 2000])
async def test_a_match_whose_end_was_lost_in_a_players_flood_says_so(store, get, client, monkeypatch, flood):
    monkeypatch.setattr(admission, "PLAYER", admission.PLAYER._replace(events=500))
    match = Match(WHITE_WINS)
    opening, moves = match.events[:2], match.events[2:]
    junk = [match.move(1, "o15", at=match.time + n) for n in range(flood)]
    fill(store, [*opening, match.dispute(match.white, at=NOW - 1), *junk[::2]], NOW)
    fill(store, [*moves, *junk[1::2]], NOW + 1)

    report = await get(f"/api/v1/disputes/{match.id}")
    page = await (await client.get(f"/matches/{match.id}")).text()

    assert (report["outcome"] is None) == report["players_events_dropped"] == bool(flood)
    assert ("more events than we keep" in (report["no_ruling_because"] or "")) == bool(flood)
    assert ("more events than this arbiter keeps" in page) == bool(flood)
    assert report["dispute_kept_because"] is None
    assert (await get("/api/v1/status"))["rulings_withheld"] == bool(flood)


@pytest.mark.parametrize("flooder", ["the seeming winner", "the loser", "the winner, and both agree"])
async def test_a_flood_wins_no_points_and_saves_none(store, get, client, monkeypatch, flooder):
    monkeypatch.setattr(admission, "PLAYER", admission.PLAYER._replace(events=500))
    match, is_in_doubt = Match([*BLACK_WINS[:-1], "o1"]), flooder == "the seeming winner"
    spare = match.move(10, "a5", at=match.time + 60)  # It makes five, unless White has played before it.
    first_to_come = list(match.events)
    if is_in_doubt:
        match.play("c1", "l8")
        assert match.verdict().outcome.result == "first"
    elif flooder != "the loser":
        match.moves.append(spare.content)
        first_to_come += [match.result(player, "second", at=NOW - 9) for player in (match.black, match.white)]
    last_to_come = [event for event in match.events if event not in first_to_come]
    junk = [match.move(7 if flooder == "the loser" else 8, "h8", at=match.time + n) for n in range(2000)]
    fill(store, [*first_to_come, *junk[::2]], NOW)
    fill(store, [*last_to_come, *junk[1::2]], NOW + 1)
    backup.rate_waiting(store, lambda: NOW + 1)

    verdict = await get(f"/api/v1/matches/{match.id}")
    rating = await get(f"/api/v1/matches/{match.id}/rating")
    inbox = await get(f"/api/v1/players/{match.black.pubkey}/inbox")
    page = await (await client.get(f"/matches/{match.id}")).text()

    assert (verdict["outcome"]["result"], verdict["players_events_dropped"]) == ("second", True)
    assert rating["rated"] != is_in_doubt
    assert ("sign-result" in str(inbox)) == ("The result to sign" in page) == (flooder == "the loser")
    assert (verdict["result_content"] is None) == verdict["outcome_in_doubt"] == is_in_doubt


async def test_a_ruling_that_suits_a_flooders_part_of_the_record_is_no_news(store, get, client, monkeypatch):
    monkeypatch.setattr(admission, "PLAYER", admission.PLAYER._replace(events=500))
    match = Match(WHITE_WINS)
    match.ruling(key("accomplice"), "second", at=match.dispute().created_at + 1)
    for number in range(2000):
        match.move(8, "h8", at=match.time + number)
    fill(store, match.events, NOW)
    backup.rate_waiting(store, lambda: NOW)

    assert (await get(f"/api/v1/matches/{match.id}"))["settled_by"] == "ruling"
    assert match.id not in str(await get("/api/v1/feed"))
    assert (
        "more events than this arbiter keeps. This page"
        in await (await client.get(f"/matches/{match.id}")).text()
    )


async def walk(get, path, **query):
    page = await get(path, **query)
    rest = await walk(get, path, **query | {"cursor": page["next"]}) if page["next"] else []
    return [item["id"] for item in page["items"]] + rest


async def test_lists_are_paged_and_filtered(store, get):
    ann = key("ann")
    matches = [Match(start=START + n, black=ann if n % 2 else None, accepted=n < 20) for n in range(60)][::-1]
    fill(store, [event for match in matches for event in match.events], NOW)
    ids = [match.id for match in matches]

    assert await walk(get, "/api/v1/matches", limit=7) == ids
    assert await walk(get, "/api/v1/matches", limit=200) == ids
    assert await walk(get, "/api/v1/matches", player=npub(ann.pubkey), status="overdue") == ids[40::2]
    assert await walk(get, "/api/v1/matches", since=START + 3, until=START + 5, limit=2) == ids[-6:-3]


@pytest.mark.parametrize(
    "query",
    ["limit=0", "limit=201", "limit=x", "cursor=%ff", "cursor=abcd", "status=won", "player=x", "since=-1"],
)
async def test_a_bad_parameter_is_named(client, query):
    response = await client.get(f"/api/v1/matches?{query}")
    assert response.status == 400
    assert (
        query.partition("=")[0].replace("player", "key") in (await response.json(content_type=None))["detail"]
    )


async def test_werewolf_lists_show_listed_hosts_and_flag_cheats(store, get):
    honest, cheat, unlisted = Game(seed=1), Game(seed=2).finish(), Game(seed=3)
    store.set_policy(Policy(listed_hosts=[honest.host.pubkey, cheat.host.pubkey]), NOW)
    lie = cheat.variant(cheat.announced("end"), winner="wolves")
    fill(store, [*honest.events, *cheat.events, lie, *unlisted.events], NOW)

    items = (await get("/api/v1/werewolf"))["items"]

    assert {item["id"]: item["host_flagged"] for item in items} == {honest.id: False, cheat.id: True}
    assert await walk(get, "/api/v1/werewolf", status="failed") == [cheat.id]
    player = next(iter(honest.keys))
    assert await walk(get, "/api/v1/werewolf", player=player, status="playing") == [honest.id]
    assert await walk(get, "/api/v1/werewolf", player=player, status="failed") == []
    assert (await get(f"/api/v1/werewolf/{unlisted.host.pubkey}/{unlisted.id}"))["listed"] is False


async def test_a_lone_surrogate_stays_in_a_verdict_and_spoils_no_list(store, get):
    match = Match(accepted=False, invite="\ud83d \\ud83d \U0001f43a \udc3a")
    fill(store, match.events, NOW)
    verdict = await get(f"/api/v1/matches/{match.id}")
    assert verdict == offline(await get(f"/api/v1/matches/{match.id}/evidence"))
    assert verdict["invited"] == match.challenge.tag("p")
    assert (await get("/api/v1/matches"))["items"][0]["invited"] == "\ufffd \\ud83d \U0001f43a \ufffd"


async def test_lookups_at_once_each_get_their_own_answer(store, client):
    matches = [Match(accepted=False) for _ in range(20)]
    fill(store, [match.challenge for match in matches[::2]], NOW)
    answers = await asyncio.gather(*(client.get(f"/api/v1/matches/{match.id}") for match in matches))
    assert [(await answer.json())["id"] for answer in answers[::2]] == [match.id for match in matches[::2]]
    assert {answer.status for answer in answers[1::2]} == {404}
