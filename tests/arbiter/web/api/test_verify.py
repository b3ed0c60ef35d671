from arbiter.web.api.verify import MAX_GAMES
from engine import jsontext
from tests.support.matches import BLACK_WINS, Match
from tests.support.werewolf import Game
from workers.store import archive


async def test_verify_judges_a_file_and_stores_nothing(store, client):
    match, game = Match(BLACK_WINS), Game().finish()
    lines = "\r\n".join(map(jsontext.dumps, [*match.events, *game.events, {"sig": "x"}]))

    judged = await (await client.post("/api/v1/verify", data=lines.encode("utf-8-sig"))).json()

    assert {item["id"]: item["status"] for item in judged["items"]} == {
        match.id: "ended",
        game.id: "verified",
    }
    assert (judged["skipped"], archive.count(store)) == (1, 0)


async def test_verify_refuses_what_holds_no_game_or_too_many(client):
    async def status(events):
        return (await client.post("/api/v1/verify", data=jsontext.dumps(events))).status

    assert await status([]) == 400
    assert await status(Match(["h8"]).events[1:]) == 422
    assert await status([Match(accepted=False).challenge for _ in range(MAX_GAMES + 1)]) == 413
