"""Players and strangers who try to spoil an honest Werewolf game through what the store keeps."""

import json

import pytest

from engine.werewolf.ballots import FLOOD
from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.protocol import ANNOUNCEMENT, SPEECH, VOTE, game_tags
from tests.support.matches import START, key
from tests.support.stores import fill, judge_all
from tests.support.werewolf import Game
from workers import housekeeping
from workers.store import limits, verdicts

YEAR_S = 365 * 86_400
STRANGER = key("stranger")


def store_in_order(store, events, now):
    for place, event in enumerate(events):
        fill(store, [event], now + place / 100)


def status(store, game):
    return verdicts.get(store, werewolf_ref(game.host.pubkey, game.id)).status


def day_decided_by_a_changed_vote(game, between=lambda: None, ahead_s=0):
    """The first living player votes, `between` happens, and then that player tips the day the other way."""
    fickle, *others = game.table.alive
    wolf, villager = game.who("wolf")[0], game.who("villager")[0]
    assert len(others) == 4
    for player, target in zip(others, [wolf, wolf, villager, villager], strict=True):
        game.vote(player, target)
    game.vote(fickle, villager)
    between()
    game.vote(fickle, wolf, at=game.now + 1 + ahead_s)
    game.now += ahead_s
    game.close().finish()
    assert game.verdict().status == "verified"


@pytest.mark.parametrize("ahead_s", [0, 700])
def test_far_future_votes_cannot_hide_a_change_of_mind(store, ahead_s):
    game = Game().night()
    fickle, phase, sorted_at = game.table.alive[0], str(game.phase), game.now + 60
    fill(store, game.events, game.now)

    def send_junk():
        for n in range(2 * FLOOD):
            game.vote(fickle, fickle, at=START + YEAR_S + n)

    day_decided_by_a_changed_vote(game, send_junk, ahead_s)
    store_in_order(store, [event for event in game.sent if event.tag("phase") == phase], sorted_at)
    housekeeping.sort_topic(store, f"table/{game.id}", sorted_at + 1)
    votes = {event.id for event in game.sent if event.tag("phase") == phase}
    fill(store, [event for event in game.events if event.id not in votes], game.now)
    assert status(store, game) != "failed"


def copy_of(game, number, players):
    start = {"type": "start", "players": players, "commit": "0" * 64}
    return key(f"copier {number}").sign(ANNOUNCEMENT, game_tags(game.id), json.dumps(start), START)


@pytest.mark.parametrize(("copies_come", "expected"), [("after", "verified"), ("before", "unverifiable")])
def test_copies_of_a_game_cannot_have_its_players_taken_for_strangers(store, copies_come, expected):
    game = Game().night()
    copies = [copy_of(game, n, [f"{n:032x}{seat:032x}" for seat in range(9)]) for n in range(25)]
    for events in [[game.events[0]], copies][:: 1 if copies_come == "after" else -1]:
        fill(store, events, START)
    flood = [STRANGER.sign(SPEECH, game_tags(game.id), str(n), START) for n in range(300)]
    day_decided_by_a_changed_vote(game)
    changed = [event for event in game.sent if event.kind == VOTE][5]
    fill(store, [event for event in game.events if event != changed], game.now)
    fill(store, flood, game.now + 1)
    fill(store, [changed], game.now + 2)
    housekeeping.sort_topic(store, f"table/{game.id}", game.now + 3)
    judge_all(store, game.now + 3 + limits.JUNK_WAIT_S)
    assert status(store, game) == expected
