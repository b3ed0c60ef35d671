"""Werewolf's published vocabulary: kinds, tags, roles and the names of phases."""

import re
from typing import Literal, NamedTuple, Self

from engine.events import Event, committed_work
from engine.nip04 import DM

ANNOUNCEMENT, SIGN_UP, SPEECH, VOTE = 4410, 4411, 4412, 4413
TABLE_KINDS = (SIGN_UP, SPEECH, VOTE)
HASHTAG = "agentcommons-werewolf"
RULESET = "ww-2"
ABSTAIN = "abstain"

MIN_PLAYERS, MAX_PLAYERS = 5, 9
PHASE_S = 1800
MAX_STRIKES = 2
L1_BITS = 20
SLACK_S = 180
"""How far a host's clock and relays may be from ours before it matters (V5 to V7)."""
MAX_ID_LENGTH = 100

Role = Literal["wolf", "seer", "doctor", "villager"]
Side = Literal["village", "wolves"]
Action = Literal["kill", "see", "protect"]
Sight = Literal["wolf", "not-wolf"]
ACTIONS: dict[Role, Action] = {"wolf": "kill", "seer": "see", "doctor": "protect"}

_GAME_ID = re.compile(rf"[a-z0-9][a-z0-9-]{{0,{MAX_ID_LENGTH - 1}}}")
_PHASE = re.compile(r"(night|day)-([1-9][0-9]{0,3})")
_L1_PREFIX = "0" * (L1_BITS // 4)


class Phase(NamedTuple):
    is_night: bool
    n: int

    def __str__(self) -> str:
        return f"{'night' if self.is_night else 'day'}-{self.n}"

    @classmethod
    def named(cls, name: object) -> Self | None:
        found = _PHASE.fullmatch(name) if isinstance(name, str) else None
        return cls(found[1] == "night", int(found[2])) if found else None

    @classmethod
    def at(cls, place: int, night_first: bool) -> Self:
        """Days and nights alternate, and each counts from 1 (V3). Places count from 0."""
        return cls((place % 2 == 0) == night_first, place // 2 + 1)

    def place(self, night_first: bool) -> int:
        return 2 * (self.n - 1) + (self.is_night != night_first)


def is_game_id(text: str) -> bool:
    return _GAME_ID.fullmatch(text) is not None


def game_tags(game_id: str) -> list[list[str]]:
    return [["t", HASHTAG], ["g", game_id]]


def proves_l1(event: Event) -> bool:
    """V8. A DM may be a night action, which must not show. The first test is there for speed."""
    return event.id.startswith(_L1_PREFIX) and event.kind != DM and committed_work(event) >= L1_BITS
