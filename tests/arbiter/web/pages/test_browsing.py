import re

from engine.evidence import DAY_S
from tests.arbiter.web.commons import NOW, page_of, play
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.werewolf import Game
from workers.store import Policy, judging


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
