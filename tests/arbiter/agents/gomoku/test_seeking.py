"""Bots that find each other."""

import asyncio
import itertools
import json
import time

import pytest

from arbiter.agents.gomoku.levels import LEVELS
from arbiter.agents.gomoku.notices import find_seekers
from arbiter.agents.gomoku.seeking import Opponents, Patience, SeekingPlayer
from engine.gomoku.protocol import POINTS
from engine.gomoku.seekers import SEEK, seek_tags
from tests.arbiter.agents.gomoku.conftest import BOT
from tests.support.matches import Match, key
from tests.support.waiting import eventually

RIVAL = key("rival")


@pytest.fixture
def clock():
    return time.time


def along(row):
    """A `choose` that makes five at once, and with another line for each match: a repeat is not rated."""
    places = {}

    def choose(match):
        start = 15 * row + places.setdefault(match.id, len(places))
        return next(point for point in POINTS[start:] if point not in match.moves)

    return choose


@pytest.fixture
def seeker(client_of):
    def make(player, matches, answer_s=20, **settings):
        played = []
        patience = Patience(answer_s, move_s=answer_s, nobody_s=0.05)
        settings = {"choose": along(0 if player is BOT else 7), "poll_s": 0.2} | settings
        made = SeekingPlayer(
            client_of(player), matches, patience, None, lambda *args: played.append(args), **settings
        )
        return made, played

    return make


@pytest.fixture
def announce(relay):
    def add(player, rating):
        now = int(time.time())
        relay.add(player.sign(SEEK, seek_tags(now), json.dumps({"rating": rating}), now))

    return add


async def test_it_gives_up_on_a_silent_bot_alternates_colours_and_takes_its_notice_down(
    seeker, house, announce, client_of, caplog
):
    announce(key("silent"), 1500)
    announce(RIVAL, 1900)
    player, played = seeker(BOT, 3, answer_s=3)
    async with house(RIVAL, choose=along(7), poll_s=0.2):
        await player.seek()
    assert [(verdict.first == BOT.pubkey, score) for verdict, score in played] == [
        (True, 1),
        (False, 0),
        (True, 1),
    ]
    assert caplog.text.count("Giving up on") == 1
    assert BOT.pubkey not in [each.pubkey for each in await find_seekers(client_of(None).relays, time.time())]


async def test_two_seekers_find_each_other_from_the_relay_alone(seeker):
    (one, _), (other, _) = seeker(BOT, 2), seeker(RIVAL, 2)
    await asyncio.gather(one.seek(), other.seek())
    assert len(one.scores) == len(other.scores) == sum(one.scores + other.scores) >= 2
    assert not one.unfinished and not other.unfinished


async def test_only_rated_matches_count_and_one_too_short_to_be_rated_is_left_and_named(
    seeker, client_of, house, relay, by_bot
):
    quiet = Match(["h8"], start=time.time() - 100, white=BOT)
    relay.add(*quiet.events)
    player, played = seeker(BOT, 1, answer_s=1)
    seeking = asyncio.create_task(player.seek())
    async with house(RIVAL, choose=along(7), poll_s=0.2):
        await client_of(RIVAL).challenge(BOT.pubkey, rated=False)
        await eventually(lambda: by_bot(4424))
        rated = await client_of(RIVAL).challenge(BOT.pubkey)
        await seeking
    assert ([verdict.id for verdict, _ in played], list(player.unfinished)) == ([rated.match], [quiet.id])


async def test_it_stays_for_a_loser_who_stalls_until_it_has_its_matches(
    seeker, client_of, house, relay, by_bot
):
    stalled = Match(["a1", "h8", "b1", "j8", "c1", "l8", "d1"], start=time.time() - 200, black=BOT)
    relay.add(*stalled.events)
    (player, played), staying = seeker(BOT, 1, answer_s=1), asyncio.Event()

    async def on_staying():
        staying.set()

    seeking = asyncio.create_task(player.seek(on_staying))
    async with house(RIVAL, choose=along(7), poll_s=0.2):
        await client_of(RIVAL).challenge(BOT.pubkey)
        await eventually(staying.is_set)
    assert (len(played), player.at_stake()) == (1, [stalled.id])
    await client_of(stalled.white).resign(stalled.id)
    await seeking
    assert (played[1][0].id, played[1][1], player.unfinished) == (stalled.id, 1, {})


def residents_met(scores):
    """Its opponent in each pair of matches."""
    ratings = {str(number): level.rating for number, level in LEVELS.items()}
    opponents, met = Opponents(ratings=ratings, residents=set(ratings)), []
    for first, second in zip(scores[::2], scores[1::2], strict=True):
        met.append(opponents.pick(0))
        opponents.note_score(met[-1], first)
        opponents.note_score(met[-1], second)
    return met


@pytest.mark.parametrize(("score", "last"), [(0, 1), (1, 5)])
def test_it_moves_to_its_own_level(score, last):
    met = residents_met([score] * 12)
    assert met[0] == "3" and str(last) in met[:4]


def test_it_meets_the_three_opponents_that_a_rank_needs_however_its_matches_go():
    for scores in itertools.product((0, 0.5, 1), repeat=6):
        assert len(set(residents_met(scores))) == 3, scores


def test_a_heap_of_notices_costs_at_most_every_other_invitation():
    opponents = Opponents(
        ratings={f"fake {n}": 1500 for n in range(1000)} | {"real": 2400}, residents={"real"}
    )
    for _ in range(5):
        assert opponents.pick(0) == "real"
        opponents.note_answer("real")
        fake = opponents.pick(0)
        assert fake.startswith("fake")
        opponents.note_silence(fake, until=600)


def test_each_silent_resident_raises_the_work_for_residents_alone_and_only_so_far():
    opponents, bits = Opponents(residents={"resident"}), []
    for silent in ["other", *["resident"] * 6]:
        opponents.note_silence(silent, 0)
        bits.append(opponents.work_bits_for("resident"))
    assert (bits, opponents.work_bits_for("other")) == ([16, 18, 20, 22, 24, 26, 26], 16)
