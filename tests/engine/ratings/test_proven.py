import random
from decimal import Decimal
from functools import cache
from itertools import count

import pytest
from msgspec.structs import replace

from engine.gomoku.rating import RULES
from engine.ratings.ladder import ranking_of
from engine.ratings.proven import Record, place
from tests.engine.ratings.verdicts import match, pubkey
from tests.support.matches import Match, key

ANCHORS = {pubkey("A"): 1500}
numbers = count(1)


def games(player, opponent, wins, of, **changes):
    results = ["first"] * wins + ["second"] * (of - wins)
    return [match(next(numbers), player, opponent, result, **changes) for result in results]


def proven(verdicts, anchors=ANCHORS, hidden=()):
    rows = ranking_of(RULES, verdicts, hidden, anchors)
    return {row.pubkey: (row.proven, row.proven_rank) for row in rows if row.proven is not None}


def by_letter(**rows):
    return {pubkey(letter): row for letter, row in rows.items()}


def example():
    ann = games("a", "A", 8, 10)
    bob = games("b", "A", 1, 4) + games("b", "a", 3, 4)
    eve = games("e", "A", 2, 10) + games("e", "f", 500, 500)
    return ann + bob + eve


def test_the_worked_example_of_f6():
    assert proven(example()) == by_letter(a=(1670, 1), b=(1534, 2), A=(1500, 3), e=(1238, 4))


def test_a_hidden_key_gives_up_its_rank_and_still_proves_others():
    assert proven(example(), hidden={pubkey("a")}) == by_letter(b=(1534, 1), A=(1500, 2), e=(1238, 3))


def test_without_anchors_nothing_is_proven():
    assert proven(example(), {}) == {}


@pytest.mark.parametrize(("anchor", "wins", "rating"), [(1500, 1, 1500), (1500, 10, 1900), (1700, 1, 1600)])
def test_a_score_that_is_exactly_enough_is_enough(anchor, wins, rating):
    assert proven(games("a", "A", wins, wins), {pubkey("A"): anchor})[pubkey("a")][0] == rating


def farm(farmer, fed):
    """The farmer beats 200 keys of its own. If it is fed, each of them has beaten the one before."""
    keys = [f"k{number}" for number in range(200)]
    feeding = zip(keys[1:], keys, strict=False) if fed else []
    pairs = [*feeding, *((farmer, key) for key in keys)]
    return [game for winner, loser in pairs for game in games(winner, loser, 1, 1)]


@pytest.mark.parametrize("fed", [False, True])
def test_a_farmer_leads_by_elo_but_proves_nothing_and_moves_nobody(fed):
    verdicts = example() + farm("x", fed) + games("x", "A", 0, 1)
    assert ranking_of(RULES, verdicts)[0].pubkey == pubkey("x")
    assert proven(verdicts) == proven(example())


def test_a_key_that_is_fed_by_a_proven_one_gets_no_higher_than_it():
    found = proven(example() + games("x", "e", 50, 50))
    assert (found[pubkey("e")], found[pubkey("x")]) == ((1238, 4), (1238, 5))


def test_open_challenges_and_repeats_prove_nothing():
    assert pubkey("a") not in proven(games("a", "A", 5, 5, invited=None))
    assert proven(games("a", "A", 10, 10, moves="the same"))[pubkey("a")][0] == 1500


def test_a_loss_on_time_counts_unless_it_is_an_anchors():
    white = key("white")
    game = Match(["h8", "h9", "i8", "i9", "j8"], white=white, invite=white.pubkey)
    game.dispute()
    verdict, black = game.verdict(), game.black.pubkey
    assert verdict.outcome.reason == "timeout"
    assert black not in proven([verdict], {white.pubkey: 1500})
    assert black in proven([verdict, replace(match(0, "w", "A"), first=white.pubkey)])


@cache
def expected(lead):
    return 1 / (1 + Decimal(10) ** (Decimal(-lead) / 400))


def plainly(anchors, records):
    """F6 word for word, to 28 digits."""
    placed, last = dict(sorted(anchors.items())), 4095

    def candidate(key):
        met = [each for each in records if each.player == key and each.opponent in placed]
        points = sum(min(each.games, 20) * Decimal(each.points) / each.games for each in met)
        rating = 0
        for bit in reversed(range(12)):
            r = rating + 2**bit
            due = sum(min(each.games, 20) * expected(r - placed[each.opponent]) for each in met)
            if expected(r - 1500) + due <= points + Decimal("1e-20"):
                rating = r
        return rating

    while unplaced := sorted({each.player for each in records} - set(placed)):
        best = max(unplaced, key=candidate)
        if not candidate(best):
            break
        placed[best] = last = min(candidate(best), last)
    return placed


@pytest.mark.parametrize("seed", range(60))
def test_placing_agrees_with_the_rule_read_plainly(seed):
    chance = random.Random(seed)
    keys = [f"{number:02}" for number in range(chance.randint(3, 16))]
    anchors = {key: chance.choice([0, 900, 1500, 1700, 4095]) for key in chance.sample(keys, 1 + seed % 3)}
    records = []
    for a, b in sorted({tuple(sorted(chance.sample(keys, 2))) for _ in range(chance.randint(2, 60))}):
        played = chance.choice([1, 1, 2, 5, 50])
        points = chance.choice([0, played, chance.randint(0, 2 * played) / 2])
        records += [Record(a, b, played, points), Record(b, a, played, played - points)]
    assert list(place(anchors, records).items()) == list(plainly(anchors, records).items())
