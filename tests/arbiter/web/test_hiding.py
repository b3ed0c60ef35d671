"""`arbiter hide`, on a site that is running and has cached whatever it can."""

import json
from itertools import product
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from arbiter.nostr.nip19 import npub
from arbiter.web.context import SITE
from arbiter.web.pages import live
from arbiter.web.site import Limits
from engine import jsontext
from engine.nip04 import DM
from engine.werewolf.protocol import ANNOUNCEMENT, SIGN_UP
from tests.arbiter.web.commons import NOW, next_block, play, profile, rate, resigned
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import fill
from tests.support.werewolf import Game
from workers.ratings import feed
from workers.store import Policy, hidden, judging, open_store, sqlite_url

WORDS = {"vile-name", "vile-sign-up", "vile-speech", "vile-note", "vile-reason", "vile-invitee"}


def run(store, *arguments):
    result = arbiter(*arguments, "--database", store.url)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def abuse(store):
    """One key tops the ladder and plays Werewolf, and another hosts. Both write wherever they can."""
    played = Game(5, 1, NOW - 9000, note="vile-note").night()
    speaker = played.keys[played.table.alive[0]]
    played.publish(speaker.pubkey, SIGN_UP, json.dumps({"name": "vile-sign-up"}), at=NOW - 9000)
    played.say(speaker.pubkey, "vile-speech")
    played.say(played.table.alive[1], "kind-speech: I suspect vile-sign-up, VILE-sign-up! vile-name")
    opening = played.finish().announced("open")

    def announce(game_id, content):
        tags = [["g", game_id] if tag[0] == "g" else tag for tag in opening.tags]
        return played.host.sign(ANNOUNCEMENT, tags, json.dumps(content), NOW - 60)

    opened = json.loads(opening.content) | {"signup_deadline": NOW + 600}
    announcements = [announce(game_id, opened) for game_id in ("gathering", "dropped", "crooked")]
    announcements.append(announce("dropped", {"type": "cancel", "reason": "vile-reason"}))
    announcements.append(announce("crooked", opened | {"phase_secs": 77}))
    ann, *others = map(key, "abcdef")
    matches = [resigned(speaker, each, n) for n, each in enumerate(others)]
    matches += [resigned(ann, each, 10 + n) for n, each in enumerate([*others[:3], *others[:2]])]
    ruled = Match(BLACK_WINS, START + 90_000, speaker, others[0])
    ruled.ruling(key("arbiter"), "first", at=ruled.dispute().created_at)
    challenges = [
        Match((), NOW - 9, speaker, accepted=False, invite=to) for to in (None, "vile-invitee", ann.pubkey)
    ]
    judging.set_policy(store, Policy(listed_hosts=[played.host.pubkey]), NOW)
    play(store, played, *matches[1:], ruled, *challenges)
    fill(store, [*matches[0].events, *announcements, profile(speaker, "vile-name")], NOW)
    rate(store)
    return SimpleNamespace(
        speaker=speaker.pubkey,
        host=played.host.pubkey,
        ann=ann.pubkey,
        played=played,
        matches=[ruled, *challenges],
    )


async def crawl(client, abuse):
    """What every route says but the evidence, by address."""
    values = {
        "pubkey": [abuse.speaker, abuse.host, abuse.ann],
        "host": [abuse.host],
        "game": ["gomoku", "werewolf"],
        "name": ["gomoku"],
    }
    queries = ["", f"?player={abuse.speaker}", "?q=vile", "?name=vile", "?q=crooked"]
    answers = {}
    for route in client.app.router.routes():
        template = route.resource.canonical
        if route.method != "GET" or template.endswith(("/evidence", "/stream", "/static", "/readyz")):
            continue
        if "/review" in template:  # It holds only points, and waits for a reviewer.
            continue
        game_ids = [abuse.played.id, "gathering", "dropped", "crooked"]
        values["id"] = game_ids if "{host}" in template else [match.id for match in abuse.matches]
        names = [name for name in values if f"{{{name}}}" in template]
        for chosen, query in product(product(*map(values.get, names)), [""] if names else queries):
            path = template.format(**dict(zip(names, chosen, strict=True))) + query
            response = await client.get(path, headers={live.HEADER: "1"})
            assert response.status == 200 or query.startswith("?q="), path
            answers[path] = await response.text(errors="replace")
    answers["posted"] = await (
        await client.post("/api/v1/verify", data=jsontext.dumps(abuse.played.events))
    ).text()
    news, _ = feed.news(client.app[SITE].store, 0, 50)
    async with client.get("/api/v1/feed/stream", headers={"Last-Event-ID": "beginning"}) as stream:
        answers["stream"] = str([await next_block(stream) for _ in range(1 + len(news))])
    return answers


def words_in(answers):
    return {(word, path) for path, text in answers.items() for word in WORDS if word in text}


@pytest.mark.parametrize("limits", [Limits(live_page_shared_s=3600)])
async def test_no_route_gives_a_hidden_keys_words_but_the_evidence(store, abuse, client):
    before = await crawl(client, abuse)
    assert {word for word, _ in words_in(before)} == WORDS

    run(store, "hide", npub(abuse.speaker), abuse.host)

    after = await crawl(client, abuse)
    assert words_in(after) == set()
    game = f"/werewolf/{abuse.host}/{abuse.played.id}"
    assert "kind-speech" in after[game] and "has hidden this speech" in after[game]
    assert "has hidden this key" in after[f"/players/{abuse.speaker}"]
    assert "vile-speech" in await (await client.get(f"/api/v1{game}/evidence")).text()
    for path in (
        "/",
        "/matches",
        "/api/v1/matches",
        "/werewolf",
        "/api/v1/werewolf",
        f"/players/{abuse.ann}",
        f"/api/v1/players/{abuse.ann}/inbox",
    ):
        opened = ["gathering", *(challenge.id for challenge in abuse.matches[1:])]
        assert any(each in before[path] for each in opened) and not any(
            each in after[path] for each in opened
        )

    run(store, "unhide", abuse.speaker, abuse.host)
    assert words_in(await crawl(client, abuse)) == words_in(before)


async def test_nothing_leads_to_a_hidden_hosts_game_but_its_own_address(store, abuse, client):
    game = abuse.played
    events = [next(each for each in game.events if each.kind == kind) for kind in (ANNOUNCEMENT, SIGN_UP, DM)]
    texts = [game.id, *(each.id for each in events), *(each.id[:10] for each in events[:2])]

    async def found():
        return [(await client.get("/search", params={"q": text})).status for text in texts]

    assert set(await found()) == {200}
    run(store, "hide", abuse.host)
    assert set(await found()) == {404}
    answers = await crawl(client, abuse)
    naming = [path for path, text in answers.items() if game.id in text and game.id not in path]
    assert naming == ["posted"]


async def test_a_hidden_name_goes_from_the_speeches_of_a_page_that_is_open(store, abuse, page):
    await page.clock.install()
    await page.goto(f"/werewolf/{abuse.host}/{abuse.played.id}")
    speech = page.locator(".speech blockquote", has_text="kind-speech")
    await expect(speech).to_contain_text("VILE-sign-up")
    run(store, "hide", abuse.speaker)
    await page.clock.fast_forward(60_000)
    await expect(speech).to_have_text("kind-speech: I suspect ************, ************! *********")


async def test_a_hidden_key_has_no_rank_and_moves_no_rating(store, abuse, serve, get, tmp_path):
    async def ladder():
        rows, cursor = [], ""
        while cursor is not None:
            page = await get("/api/v1/ratings/gomoku", limit=1, cursor=cursor)
            rows, cursor = rows + page["items"], page["next"]
        return rows

    top, second, *rest = await ladder()
    assert [(row["pubkey"], row["rank"]) for row in (top, second)] == [(abuse.speaker, 1), (abuse.ann, 2)]
    [ruling_before] = (await get("/api/v1/feed", type="ruling"))["items"]

    hidden.hide(store, {abuse.speaker: NOW, rest[1]["pubkey"]: NOW})

    expected = [second | {"rank": 1}, rest[0], *rest[2:]]
    assert await ladder() == expected
    for pubkey, rank in ((abuse.speaker, None), (abuse.ann, 1)):
        assert (await get(f"/api/v1/players/{pubkey}"))["ratings"]["gomoku"]["rank"] == rank
    [ruling] = (await get("/api/v1/feed", type="ruling"))["items"]
    assert ruling["updated"] == NOW > ruling_before["updated"]

    listed = run(store, "hide")
    assert npub(abuse.speaker) in listed
    run(store, "rebuild")
    assert await ladder() == expected
    (export := tmp_path / "export").write_text(run(store, "export"))
    offline = map(json.loads, arbiter("ratings", "--json", "--game", "gomoku", export).stdout.splitlines())
    assert [(row["pubkey"], row["rank"]) for row in offline] == [
        (row["pubkey"], row["rank"]) for row in expected
    ]
    with open_store(sqlite_url(tmp_path / "restored.db")) as restored:
        run(restored, "import", export)
        rows = (await (await (await serve(store=restored)).get("/api/v1/ratings/gomoku")).json())["items"]
        assert run(restored, "hide") == listed
    assert [row | {"url": ""} for row in rows] == [row | {"url": ""} for row in expected]


def test_another_arbiters_export_hides_nobody_here(store, tmp_path):
    with open_store(sqlite_url(tmp_path / "theirs.db")) as theirs:
        theirs.claim_for(key("them").pubkey)
        run(theirs, "hide", key("a").pubkey)
        (export := tmp_path / "export").write_text(run(theirs, "export"))
    store.claim_for(key("us").pubkey)

    run(store, "import", export)

    assert run(store, "hide") == ""


def test_the_commands_refuse_what_is_no_pubkey_and_say_when_nothing_changes(store):
    hidden.hide(store, {f"{number + 1:064x}": NOW for number in range(hidden.MAX_HIDDEN - 1)})
    pubkey = key("a").pubkey
    for bad, why in [
        ("Heron", "not an id"),
        ("nsec1qqq", "secret"),
        ("note1qqq", "event"),
        ("0" * 64, "at most"),
    ]:
        result = arbiter("hide", pubkey, bad, "--database", store.url)
        assert (result.exit_code, why in result.stderr, bad in result.output) == (2, True, False)
    assert "was not hidden" in run(store, "unhide", pubkey)
    assert "in no game here" in run(store, "hide", pubkey)
