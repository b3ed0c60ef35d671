import asyncio

import nostr_sdk

from tests.arbiter.web.commons import NOW, disputed, offline
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.stores import fill
from workers.store import Policy, judging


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
    judging.set_policy(store, Policy(dispute_wait_s=5), NOW)
    match = Match(BLACK_WINS)
    rewrite = match.move(1, "o15", at=match.events[2].created_at - 1)
    match.ruling(key("rival"), "first", at=match.dispute(at=match.time + 20).created_at)
    seen = {event.id: event.created_at + 0.5 for event in match.events} | {rewrite.id: match.time + 5}
    fill(store, match.events, NOW, seen)

    verdict = await get(f"/api/v1/matches/{match.id}")

    assert (verdict["settled_by"], verdict["ignored"][0]["why"]) == ("ruling", "rewrite")
    assert offline(await get(f"/api/v1/matches/{match.id}/evidence")) == verdict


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
