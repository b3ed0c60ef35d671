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
    """The kind of problem. `ruleset`, `unreadable`, `missing` and `doubt` prove nothing against the host."""
    message: str
    """The problem in words. It names a player by the first 8 hex digits of its key."""
    events: list[str]
    """The ids of the events that show it."""

    @property
    def convicts(self) -> bool:
        """The signed record contradicts the host (V6)."""
        return self.code in get_args(Contradiction)


class Check(Struct, frozen=True):
    """One thing that the verifier tests. It is `undecided` if the evidence does not reach."""

    name: str
    """A short name for the check, for programs."""
    claim: str
    """What holds if it passes, in a sentence."""
    result: Literal["passed", "failed", "undecided"]
    """What the verifier found."""


class Settings(Struct, frozen=True):
    """What the host's `open` announced."""

    min: int
    """The fewest players with whom the game starts."""
    max: int
    """The most players that it seats."""
    signup_deadline: int | None
    """When the sign-up closes."""
    phase_secs: int
    """How many seconds a day or a night lasts."""
    max_strikes: int
    """How many strikes remove a player. A strike is a missed vote or night action."""
    bare_abstain: bool
    """The host takes a vote with no target and the content `abstain` as an abstention (V9)."""
    note: str
    """The host's own text: escape it."""


class SignUp(Struct, frozen=True):
    """A key that asked for a seat."""

    pubkey: str
    """The key that signed up."""
    name: str | None
    """The name that it gave, which is its own text: escape it."""
    time: int
    """When it signed up."""


class Speech(Struct, frozen=True):
    """What a living player said during a day."""

    id: str
    """The event's id."""
    player: str
    """The speaker's key."""
    time: int
    """When it was said."""
    text: str
    """The player's own text: escape it."""
    cut: bool
    """The event holds more text than this."""


class Vote(Struct, frozen=True):
    """A vote that stands. An abstention has no target."""

    id: str
    """The event's id."""
    player: str
    """The voter's key."""
    time: int
    """When the vote was cast."""
    target: str | None
    """The key of the player voted against. Null for an abstention."""


class CountedAction(Struct, frozen=True):
    """A night action that stands."""

    id: str
    """The id of the DM that holds it."""
    player: str
    """The key of the player who acted."""
    time: int
    """When it was sent."""
    action: Action
    """What the player did."""
    target: str
    """The key of the player to whom it was done."""
    answer: Sight | None
    """What the host told the seer. Null for other actions, and if no answer is in the evidence."""


class Announced(Struct, frozen=True):
    """A phase's result as the host announced it, right or wrong."""

    id: str
    """The announcement's event id."""
    time: int
    """When it was announced."""
    victim: str | None
    """The key of the player who was killed or voted out. Null if nobody was."""
    removed: list[str]
    """The keys of the players whom strikes removed."""


class Period(Struct, frozen=True, kw_only=True):
    """A day or a night."""

    phase: str
    """Its `phase` tag, such as `day-1`."""
    kind: Literal["day", "night"]
    """Whether it is a day or a night."""
    n: int
    """The number in its `phase` tag."""
    started_at: int | None
    """When it began. Null if the record does not show that."""
    deadline: int | None
    """When its votes or actions are due. Null if the record does not show that."""
    speeches: list[Speech]
    """What the living players said in it (V11)."""
    speeches_omitted: int
    """How many more speeches are only in the evidence."""
    votes: list[Vote]
    """The votes that stand. A night has none."""
    actions: list[CountedAction]
    """The night actions that stand. Empty until the reveal."""
    result: Announced | None
    """What the host announced at its end. Null if it has announced nothing."""


class Verdict(Struct, kw_only=True):
    """Where a Werewolf game stands."""

    game: Literal["werewolf"] = "werewolf"
    """The game type."""
    id: str
    """The id that the host chose. Another host may use the same one."""
    host: str
    """The host's key."""
    status: Status
    """The game's stage, or its verdict. `failed` convicts the host, and `unverifiable` does not (V6)."""
    summary: str = ""
    """The verdict in a sentence, for people to read."""
    ok: bool = False
    """The game is verified: all that the host announced recomputes."""
    winner: Side | None = None
    """The side that won. Null unless the game is verified."""
    announced_winner: Side | None = None
    """The side that the host named as the winner, rightly or not."""
    problems: list[Problem] = []
    """Why the game is not verified."""
    checks: list[Check] = []
    """What the verifier tested, and with what result."""
    listed: bool
    """The host has the proof of work for level L1, or the operator lists it (V8)."""
    test: bool = False
    """The host marked the game as a test, so it is not rated."""
    opened_at: int
    """When the host opened the game."""
    open_seen: float | None = None
    """When the arbiter saw the host's `open`. Null if that is not known."""
    started_at: int | None = None
    """The time of the host's `start`."""
    ended_at: int | None = None
    """The time of the host's `end`."""
    settings: Settings | None = None
    """What the host's `open` announced. Null if there is none that can be read."""
    dm_pubkey: str | None = None
    """The key with which the host sends and receives this game's DMs."""
    signups: list[SignUp] = []
    """The earliest 50 sign-ups, and every player's."""
    signup_count: int = 0
    """How many keys signed up in all."""
    players: list[str] = []
    """The keys of the seated players. Empty until the `start`."""
    alive: list[str] = []
    """The players whom the host has not announced as dead or removed."""
    removed: list[str] = []
    """The players whom strikes removed."""
    roles: dict[str, Role] | None = None
    """Each player's role, by key. Null until the reveal."""
    phase: str | None = None
    """The day or night under way, such as `day-1`."""
    deadline: int | None = None
    """When the day or night under way ends."""
    timeline: list[Period] = []
    """The days and nights, in order."""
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
