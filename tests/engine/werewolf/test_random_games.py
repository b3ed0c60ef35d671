"""Seeded random games under our host: what must hold for every one of them."""

import json
from collections import Counter
from itertools import product

import pytest

from engine.werewolf.protocol import ANNOUNCEMENT
from tests.support.werewolf import random_game


def results(game):
    return [
        (event, content)
        for event in game.events
        if event.kind == ANNOUNCEMENT and (content := json.loads(event.content))["type"] == "result"
    ]


def possible_victims(game, result, alive):
    """Whom some reading of V5 gives, worked out here without the engine's rules."""
    phase = json.loads(result.content)["phase"]
    began = game.announced("phase", phase)
    last_moment = min(json.loads(began.content)["deadline"], result.created_at)
    night, roles = phase.startswith("night"), game.table.roles
    choices = [
        (time, player, target)
        for time, player, named, target in sorted(game.choices)
        if named == phase and player in alive and (target in alive or (target == "abstain" and not night))
        if not (night and roles[player] == roles[target] == "wolf")
    ]
    victims = set()
    for first, tie_kills, abstain_spares, slack in product((0, 1), (0, 1), (0, 1), (0, 180)):
        timely = [
            choice[1:] for choice in choices if began.created_at - slack <= choice[0] <= last_moment + slack
        ]
        standing = dict(timely[::-1] if first else timely)
        tally = Counter(target for player, target in standing.items() if not night or roles[player] == "wolf")
        abstentions, most = tally.pop("abstain", 0), max(tally.values(), default=0)
        leaders = sorted(target for target in tally if tally[target] == most)
        if night:
            spared = not leaders or any(roles[p] == "doctor" and t == leaders[0] for p, t in standing.items())
        else:
            spared = (
                not leaders
                or (abstain_spares and abstentions >= most)
                or (len(leaders) > 1 and not tie_kills)
            )
        victims.add(None if spared else leaders[0])
    return victims


def test_every_game_verifies_under_our_hosts_reading():
    verdicts = [random_game(seed).verdict() for seed in range(50)]
    assert [verdict.problems for verdict in verdicts if verdict.status != "verified"] == []
    assert not any(any(getattr(v.reading, field) for field in v.reading.__struct_fields__) for v in verdicts)
    # The sample is only worth something if it reaches these.
    assert {len(verdict.players) for verdict in verdicts} == {5, 6, 7, 8, 9}
    assert {verdict.winner for verdict in verdicts} == {"village", "wolves"}
    assert sum(bool(verdict.removed) for verdict in verdicts) >= 5


@pytest.mark.parametrize("seed", range(10))
def test_a_result_that_no_reading_gives_never_verifies(seed):
    game = random_game(seed)
    alive, tried = list(game.keys), 0
    for event, content in results(game):
        field = "killed" if "killed" in content else "eliminated"
        possible = possible_victims(game, event, alive)
        assert content[field] in possible
        for victim in {None, *game.keys} - possible:
            verdict = game.verdict([event], [game.variant(event, **{field: victim})])
            assert verdict.status in ("failed", "unverifiable") and not verdict.ok and verdict.winner is None
            tried += 1
        alive = [player for player in alive if player not in (content[field], *content["removed"])]
    assert tried


@pytest.mark.parametrize("seed", range(15))
def test_losing_any_one_event_never_convicts_an_honest_host(seed):
    game = random_game(seed, fickle=False)
    statuses = Counter(game.verdict(without=[event]).status for event in game.events)
    assert statuses["failed"] == 0
    assert statuses["unverifiable"] > len(game.keys)
