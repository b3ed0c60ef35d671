"""The rules of play, which the host applies and the verifier applies again.

A `Table` is the state between two phases. Closing a phase takes each player's standing choice and
gives the next table. Which choices stand is the business of `ballots`.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Annotated, NamedTuple

from msgspec import Struct

from engine import jsontext
from engine.jsontext import means
from engine.werewolf.protocol import ABSTAIN, ACTIONS, Phase, Role, Side, Sight


class WerewolfReading(Struct, frozen=True):
    """A choice on each point that the protocol leaves open (V5). Our host's are all false."""

    first_choice_stands: Annotated[
        bool, means("Of a player's two votes or actions the first stands, rather than the last.")
    ] = False
    tie_eliminates_first: Annotated[
        bool, means("A tied vote eliminates the key that sorts first, rather than nobody.")
    ] = False
    abstentions_can_spare: Annotated[
        bool, means("Nobody is eliminated if the abstentions are at least as many as the leader's votes.")
    ] = False
    wide_window: Annotated[
        bool, means("Votes and actions count for 3 more minutes at each end of a phase.")
    ] = False


OUR_READING = WerewolfReading()
READINGS = [WerewolfReading(*choices) for choices in sorted(product((False, True), repeat=4), key=sum)]


def deck(players: int) -> list[Role]:
    counts: dict[Role, int] = {"wolf": players // 4, "seer": 1, "doctor": int(players >= 6)}
    counts["villager"] = players - sum(counts.values())
    return list(Counter(counts).elements())


def commitments(roles: Mapping[str, Role], salt: str) -> list[str]:
    """The commit that our host writes, then the other form that opens too (V2)."""
    pairs = sorted(roles.items())
    return [
        hashlib.sha256((jsontext.dumps(form) + salt).encode()).hexdigest() for form in (dict(pairs), pairs)
    ]


def holders(roles: Mapping[str, Role], role: Role) -> list[str]:
    return sorted(player for player in roles if roles[player] == role)


def sight(role: Role | None) -> Sight:
    return "wolf" if role == "wolf" else "not-wolf"


class Table(Struct, frozen=True):
    roles: dict[str, Role]
    """Empty for an onlooker, who can follow only the days."""
    alive: list[str]
    strikes: dict[str, int] = {}

    def owing(self, phase: Phase) -> list[str]:
        """Who must vote or act."""
        return [player for player in self.alive if not phase.is_night or self.roles.get(player) in ACTIONS]

    def allows(self, phase: Phase, player: str, action: str | None, target: str) -> bool:
        """V3. A vote has no action."""
        if player not in self.alive:
            return False
        if not phase.is_night:
            return action is None and (target == ABSTAIN or target in self.alive)
        role = self.roles.get(player, "villager")
        own_action = role in ACTIONS and action == ACTIONS[role]
        wolf_on_wolf = role == "wolf" and self.roles.get(target) == "wolf"
        return own_action and target in self.alive and not wolf_on_wolf

    @property
    def winner(self) -> Side | None:
        """V4."""
        wolves = sum(self.roles[player] == "wolf" for player in self.alive)
        if wolves == 0:
            return "village"
        return "wolves" if 2 * wolves >= len(self.alive) else None


class Closing(NamedTuple):
    victim: str | None
    removed: list[str]
    table: Table


def close(
    table: Table, phase: Phase, targets: Mapping[str, str], max_strikes: int, reading: WerewolfReading
) -> Closing:
    """The death, and then the removals (V4). `targets` has each player's standing choice."""
    victim = _killed(table, targets) if phase.is_night else _eliminated(targets.values(), reading)
    strikes = Counter(table.strikes) + Counter(
        player for player in table.owing(phase) if player not in targets
    )
    survivors = [player for player in table.alive if player != victim]
    removed = sorted(player for player in survivors if strikes[player] >= max_strikes)
    alive = [player for player in survivors if player not in removed]
    return Closing(victim, removed, Table(table.roles, alive, dict(strikes)))


def _killed(table: Table, targets: Mapping[str, str]) -> str | None:
    """V4."""
    prey, _ = leaders(target for player, target in targets.items() if table.roles[player] == "wolf")
    protected = [target for player, target in targets.items() if table.roles[player] == "doctor"]
    return prey[0] if prey and prey[0] not in protected else None


def _eliminated(targets: Iterable[str], reading: WerewolfReading) -> str | None:
    """V5."""
    votes = list(targets)
    ahead, most = leaders(target for target in votes if target != ABSTAIN)
    if not ahead or (reading.abstentions_can_spare and votes.count(ABSTAIN) >= most):
        return None
    return ahead[0] if len(ahead) == 1 or reading.tie_eliminates_first else None


def leaders(targets: Iterable[str]) -> tuple[list[str], int]:
    tally = Counter(targets)
    most = max(tally.values(), default=0)
    return sorted(target for target in tally if tally[target] == most), most
