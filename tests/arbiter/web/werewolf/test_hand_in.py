import io
import json

import pytest

from arbiter.nostr import nip98
from arbiter.web.site import Limits
from engine import jsontext
from engine.gomoku.protocol import MOVE
from engine.nip04 import DM
from engine.werewolf.protocol import proves_l1
from tests.arbiter.web.commons import NOW
from tests.support.matches import Match, key
from tests.support.stores import fill, judge_all, unsigned
from tests.support.werewolf import Game
from workers.store import archive, topics


def path_of(game):
    return f"/api/v1/werewolf/{game.host.pubkey}/{game.id}"


async def hand_in(client, game, events, signer=None, url=None, body=None):
    path = f"{path_of(game)}/events"
    body = body or jsontext.dumps({"events": events}).encode()
    header = nip98.authorisation(signer or game.host, url or str(client.make_url(path)), "POST", body, NOW)
    return await client.post(path, data=io.BytesIO(body), headers={"Authorization": header})


async def test_handed_in_dms_verify_a_game(store, client, get):
    game = Game().finish()
    dms = [event for event in game.events if event.kind == DM]
    fill(store, [event for event in game.events if event.kind != DM], NOW)
    assert (await get(path_of(game)))["status"] == "unverifiable"

    receipt = await (await hand_in(client, game, game.events)).json()
    judge_all(store, NOW)

    total = len(game.events)
    assert receipt == {"received": total, "invalid": 0, "unrelated": 0, "kept": total, "new": len(dms)}
    assert (await get(path_of(game)))["status"] == "verified"
    assert (await get(f"{path_of(game)}/evidence"))["seen"] == {}


async def test_strangers_games_that_name_the_dm_key_do_not_keep_a_hand_in_from_counting(store, client, get):
    game = Game().finish()
    opening = game.announced("open")
    copies = [
        unsigned(f"{number:064x}", opening.kind, opening.tags, opening.content, NOW)
        for number in range(topics.MAX_READERS)
    ]
    fill(store, copies + [event for event in game.events if event.kind != DM], NOW)
    await hand_in(client, game, game.events)
    judge_all(store, NOW)
    assert (await get(path_of(game)))["status"] == "verified"


async def test_dms_are_kept_when_they_come_before_the_start_in_one_request(store, client, get):
    game = Game().finish()
    await hand_in(client, game, game.events[::-1])
    judge_all(store, NOW)
    assert (await get(path_of(game)))["status"] == "verified"


async def test_a_handed_in_open_is_not_seen_before_the_others(store, client, get):
    game = Game().finish()
    await hand_in(client, game, game.events)
    judge_all(store, NOW)
    assert (await get(f"{path_of(game)}/evidence"))["seen"] == {game.events[0].id: NOW}


async def test_only_the_games_own_events_are_kept(store, client):
    game, other, match = Game(), Game(seed=1), Match(["h8"])
    forged = json.loads(jsontext.dumps(game.events[0])) | {"content": "{}"}
    strays = [*other.events, *match.events]

    receipt = await (await hand_in(client, game, [*game.events, *strays, forged, 5])).json()

    assert (receipt["invalid"], receipt["unrelated"]) == (2, len(strays))
    assert archive.count(store) == len(game.events)


async def test_proof_of_work_does_not_carry_a_gomoku_move_in(store, client):
    game = Game()
    move = game.host.sign(MOVE, [["g", "0" * 64], ["ply", "1"], ["nonce", "2323314", "20"]], "h8", NOW)
    assert proves_l1(move)
    await hand_in(client, game, [*game.events, move])
    assert archive.get(store, move.id) is None


async def test_only_the_host_may_hand_in(store, client):
    game = Game()
    unsigned = await client.post(f"{path_of(game)}/events", json={"events": []})
    assert (unsigned.status, unsigned.headers["WWW-Authenticate"]) == (401, "Nostr")
    assert (await hand_in(client, game, game.events, signer=key("stranger"))).status == 403
    assert (await hand_in(client, game, game.events, url="http://localhost/elsewhere")).status == 401
    assert archive.count(store) == 0


async def test_the_host_may_sign_for_the_public_url(serve):
    client, game = await serve(public_url="https://arbiter.example/"), Game()
    url = f"https://arbiter.example{path_of(game)}/events"
    assert (await hand_in(client, game, game.events, url=url)).status == 200
    assert (await hand_in(client, game, game.events)).status == 200


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"[]", 400), (b"\xff", 400), (b'{"events":[]}', 404), (b" " * (Limits().body_bytes + 1), 413)],
    ids=["no object", "not text", "unknown game", "too large"],
)
async def test_a_bad_hand_in_is_refused(client, body, status):
    response = await hand_in(client, Game(), [], body=body)
    assert (response.status, response.content_type) == (status, "application/problem+json")
