"""A judge is given all that could count of a large topic, and little else."""

import json
from collections import Counter

import pytest

from engine.evidence import DAY_S
from engine.gomoku.judge import judge
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import ACCEPT, DISPUTE, MOVE, RESULT, RULING
from engine.selection import Held
from engine.werewolf.ballots import FLOOD
from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.protocol import ANNOUNCEMENT, SPEECH, VOTE, game_tags
from engine.werewolf.selection import MAX_HOST_BYTES
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import append, fill, junk, unsigned
from tests.support.werewolf import Game
from tests.workers.store.trial import run_trial
from workers.store import archive, selecting, verdicts

YEAR_S = 365 * 86_400
STRANGER = key("stranger")


def test_every_verdict_is_the_judges_on_all_that_was_delivered(store):
    """`ops/trial` runs many more seeds."""
    outcomes = Counter(run_trial(store, seed) for seed in range(120))
    assert outcomes["due"] > 60


def test_the_trial_fails_if_a_store_forgets_when_it_saw_a_move(store):
    def forgetful(*arguments):
        loaded = selecting.load(*arguments)
        for held in loaded.held[-3:]:
            loaded.evidence.seen.pop(held.event.id, None)
        return loaded._replace(held=[])

    with pytest.raises(AssertionError, match="a wrong verdict"):
        for seed in range(120):
            run_trial(store, seed, forgetful)


@pytest.mark.parametrize("kind", [ACCEPT, MOVE, RESULT, DISPUTE, RULING])
def test_strangers_junk_takes_no_memory(store, kind):
    match = Match(BLACK_WINS)
    match.dispute()
    now = match.time + 2 * DAY_S
    ruling = match.ruling(key("arbiter"), "first", now)
    append(store, [*junk(match, 2500, kind), *match.events], now)
    loaded = selecting.load(store, match_ref(match.id), now)
    assert len(loaded.held) < 250
    verdict = judge(match.id, loaded.evidence)
    assert (verdict.outcome, verdict.ruling) == (match.verdict(now).outcome, ruling.id)


def test_the_holders_earlier_acceptance_is_given_although_a_strangers_is_earlier_still(store):
    match = Match(BLACK_WINS[:4])
    match.result(match.black, "first")
    seen = {event.id: event.created_at + 0.5 for event in match.events}
    late = match.accept(key("stranger"), at=START), match.accept(match.white, at=START + 1)
    late += (match.move(2, "o15", at=START + 2),)
    seen |= {event.id: START + 900.0 for event in late}
    held = [Held(event, seen.get(event.id)) for event in [*junk(match, 50, MOVE), *match.events]]
    archive.append(store, held, START + 900)
    loaded = selecting.load(
        store, match_ref(match.id), START + 900, selecting.Bounds(whole_up_to=0, samples=2)
    )
    assert judge(match.id, loaded.evidence).fork.type == "second-acceptance"


def test_a_rival_that_resigned_is_given_with_its_resignation(store):
    match = Match(BLACK_WINS[:1])
    match.resign(match.white)
    match.result(match.black, "first", "resign")
    match.accept(key("second key"), at=START)
    held = [Held(event, event.created_at + 0.5) for event in [*junk(match, 50, MOVE), *match.events]]
    archive.append(store, held, match.time)
    loaded = selecting.load(
        store, match_ref(match.id), match.time, selecting.Bounds(whole_up_to=0, samples=2)
    )
    assert judge(match.id, loaded.evidence).fork.by == match.white.pubkey


def test_the_rival_that_played_furthest_is_given_with_the_move_that_shows_it(store):
    match = Match(BLACK_WINS)
    holder, decoy = (match.accept(key(name), at=START + name) for name in (0, 1))
    early = [holder, decoy, match.move(2, "b2", key(1), at=START + 2)]
    match.result(match.black, "first")
    ordered = [match.challenge, *early, *match.events]
    seen = {event.id: event.created_at + 0.5 for event in ordered}
    held = [Held(event, seen.get(event.id)) for event in [*junk(match, 50, MOVE), *ordered]]
    archive.append(store, held, match.time)
    bounds = selecting.Bounds(whole_up_to=0, samples=2)
    verdict = judge(match.id, selecting.load(store, match_ref(match.id), match.time, bounds).evidence)
    assert (verdict.second, verdict.contested, verdict.fork.by) == (holder.pubkey, True, match.white.pubkey)


def test_all_of_a_players_padded_events_are_given_without_their_padding(store):
    match = Match(BLACK_WINS)
    tags = [["g", match.id], ["ply", "8"], ["padding", "x" * 20_000]]
    append(
        store,
        [*match.events, *(unsigned(match.white.pubkey, MOVE, tags, "h8", START) for _ in range(700))],
        START,
    )
    events = selecting.load(store, match_ref(match.id), START).evidence.events
    assert len(events) == archive.count(store)
    assert max(len(str(event)) for event in events) < 1000


def flood(game):
    return [unsigned(STRANGER.pubkey, SPEECH, game_tags(game.id), "junk", START) for _ in range(700)]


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
    fickle = game.table.alive[0]

    def send_junk():
        for n in range(2 * FLOOD):
            game.vote(fickle, fickle, at=START + YEAR_S + n)

    day_decided_by_a_changed_vote(game, send_junk, ahead_s)
    fill(store, [*flood(game), *game.events], game.now)
    assert status(store, game) == "verified"


def copy_of(game, number, players):
    start = {"type": "start", "players": players, "commit": "0" * 64}
    return key(f"copier {number}").sign(ANNOUNCEMENT, game_tags(game.id), json.dumps(start), START)


def test_copies_of_a_game_cannot_have_its_players_taken_for_strangers(store):
    game = Game().night()
    fill(store, [copy_of(game, n, [f"{n:032x}{seat:032x}" for seat in range(9)]) for n in range(25)], START)
    day_decided_by_a_changed_vote(game)
    changed = [event for event in game.sent if event.kind == VOTE][5]
    fill(store, [*flood(game), *(event for event in game.events if event != changed)], game.now)
    fill(store, [changed], game.now + 10)
    assert status(store, game) == "verified"


def test_a_game_is_not_verified_if_its_host_signed_more_than_we_read(store):
    game = Game().finish()
    again = (
        game.host.pubkey,
        ANNOUNCEMENT,
        game_tags(game.id),
        game.events[0].content + " " * 50_000,
        game.now,
    )
    news = [unsigned(*again) for _ in range(MAX_HOST_BYTES // 50_000)]
    fill(store, [*game.events, *news], game.now)
    assert status(store, game) == "unverifiable"
