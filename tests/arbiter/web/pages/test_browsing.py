import re

from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from tests.arbiter.web.commons import NOW, page_of, play
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.parts import show_every_part_running, watch_one_good_relay
from tests.support.stores import fill, judge_all
from tests.support.werewolf import Game
from workers.store import Policy, judging, relay_answers, ruling_schedule
from workers.store.relay_answers import RelayAnswers
from workers.store.ruling_schedule import Hold


def ruled(start):
    match = Match(BLACK_WINS, start)
    match.ruling(key("rival"), "first", at=match.dispute().created_at)
    return match


async def test_backdated_games_that_have_just_come_lead_no_list_of_the_latest(store, client):
    recent, table = ruled(NOW - 2 * DAY_S), Game(5, 0, NOW - DAY_S).finish()
    old_matches = [ruled(NOW - (30 + n) * DAY_S) for n in range(8)]
    old_tables = [Game(5, seed, NOW - 30 * DAY_S).finish() for seed in (1, 2)]
    judging.set_policy(store, Policy(listed_hosts=[each.host.pubkey for each in (table, *old_tables)]), NOW)
    play(store, recent, table)
    late = [*old_matches, *old_tables]
    play(store, *late, seen={event.id: NOW for game in late for event in game.events})

    pages = [await (await client.get(path)).text() for path in ("/matches", "/disputes", "/werewolf")]
    sections = (await (await client.get("/")).text()).split("<section>")[1:]
    firsts = [re.search(r'class="whole" href="(.*?)"', text) for text in pages + sections]
    assert [first[1] for first in firsts if first] == [
        *(f"/matches/{recent.id}", f"/matches/{recent.id}", page_of(table)),
        *(f"/matches/{recent.id}",) * 3,
        page_of(table),
    ]


async def test_the_page_says_what_the_api_says_in_a_visitors_words(store, bus, get, read, client):
    show_every_part_running(store, bus)
    watch_one_good_relay(store, NOW)
    match = Match(BLACK_WINS, start=NOW - 3 * DAY_S)
    match.dispute(at=NOW - DAY_S)
    fill(store, match.events, NOW - 18345)
    for hold in Hold("a dry run", is_withheld=True), Hold("a relay to take our ruling"):
        ruling_schedule.hold(store, match_ref(match.id), hold)
    relay_answers.save(store, "ws://relay", RelayAnswers("blocked: <b>no</b>", NOW - 120, is_refusing=True))
    judge_all(store, NOW)

    found, text = await get("/api/v1/status"), await read("/status")
    assert text.startswith(found["summary"])
    assert len(found["problems"]) == 3
    for problem in found["problems"]:
        for part in "what", "effect", "advice":
            assert problem[part].replace("`", "") in text
    assert "has waited 5 hours 5 minutes" in text
    assert "It waits for a relay to take our ruling." in text
    assert not any(word in text for word in ("Warm", "Sweep", "18345", "Outbox"))
    html = await (await client.get("/status")).text()
    assert ("data-live" in html, "&lt;b&gt;no" in html) == (True, True)
