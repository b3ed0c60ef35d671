"""The Werewolf verdict, as the API and `arbiter verify --json` give it. What does not apply is null.

Names, notes and speeches are strangers' text: escape them where they are shown.
"""

from typing import Literal, get_args

from msgspec import Struct

from engine.werewolf.protocol import Action, Role, Side, Sight
from engine.werewolf.rules import WerewolfReading

Status = Literal["open", "playing", "cancelled", "failed", "unverifiable", "verified"]
Contradiction = Literal[
    "host-plays",
    "player-count",
    "dm-key",
    "commit",
    "deck",
    "conv-key",
    "role-dm",
    "equivocation",
    "phase-order",
    "early-close",
    "day-result",
    "night-result",
    "strikes",
    "seer-result",
    "winner",
]
Code = Literal[Contradiction, "ruleset", "unreadable", "missing", "doubt"]


class Problem(Struct, frozen=True):
    """Why a game is not verified, with the ids of the events that show it."""

    code: Code
    message: str
    events: list[str]

    @property
    def convicts(self) -> bool:
        """The signed record contradicts the host (V6)."""
        return self.code in get_args(Contradiction)


class Check(Struct, frozen=True):
    """One thing that the verifier tests. It is `undecided` if the evidence does not reach."""

    name: str
    claim: str
    result: Literal["passed", "failed", "undecided"]


class Settings(Struct, frozen=True):
    """What the host's `open` announced."""

    min: int
    max: int
    signup_deadline: int | None
    phase_secs: int
    max_strikes: int
    bare_abstain: bool
    note: str


class SignUp(Struct, frozen=True):
    pubkey: str
    name: str | None
    time: int


class Speech(Struct, frozen=True):
    id: str
    player: str
    time: int
    text: str
    cut: bool
    """The event holds more text than this."""


class Vote(Struct, frozen=True):
    """A vote that stands. An abstention has no target."""

    id: str
    player: str
    time: int
    target: str | None


class CountedAction(Struct, frozen=True):
    """A night action that stands."""

    id: str
    player: str
    time: int
    action: Action
    target: str
    answer: Sight | None
    """What the host told the seer."""


class Announced(Struct, frozen=True):
    """A phase's result as the host announced it, right or wrong."""

    id: str
    time: int
    victim: str | None
    removed: list[str]


class Period(Struct, frozen=True, kw_only=True):
    """A day or a night."""

    phase: str
    kind: Literal["day", "night"]
    n: int
    started_at: int | None
    deadline: int | None
    speeches: list[Speech]
    speeches_omitted: int
    votes: list[Vote]
    actions: list[CountedAction]
    """Empty until the reveal."""
    result: Announced | None


class Verdict(Struct, kw_only=True):
    """Where a Werewolf game stands."""

    game: Literal["werewolf"] = "werewolf"
    id: str
    host: str
    status: Status
    summary: str = ""
    ok: bool = False
    winner: Side | None = None
    """Null unless the game is verified."""
    announced_winner: Side | None = None
    problems: list[Problem] = []
    checks: list[Check] = []
    listed: bool
    """The host is L1, or the operator lists it."""
    test: bool = False
    opened_at: int
    open_seen: float | None = None
    started_at: int | None = None
    ended_at: int | None = None
    settings: Settings | None = None
    dm_pubkey: str | None = None
    signups: list[SignUp] = []
    """The earliest 50, and every player's."""
    signup_count: int = 0
    players: list[str] = []
    alive: list[str] = []
    removed: list[str] = []
    """The players whom strikes removed."""
    roles: dict[str, Role] | None = None
    phase: str | None = None
    """The day or night under way."""
    deadline: int | None = None
    timeline: list[Period] = []
    reading: WerewolfReading | None = None
    """The reading of the open points under which the game was replayed."""
    events_alone: Status | None = None
    """What a judge who saw nothing arrive would find, where that differs."""
    periods_omitted: int = 0
    """How many of the earliest days and nights were left out of the timeline, for its size."""
    problems_omitted: int = 0
    """How many problems were left out of their list, for its size."""
    cancel_reason: str | None = None
    """Why the game was cancelled, in the host's own words."""

    @property
    def names(self) -> dict[str, str]:
        """By key, the names given at sign-up."""
        return {entry.pubkey: entry.name for entry in self.signups if entry.name}
