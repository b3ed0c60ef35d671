"""The Werewolf verdict, as the API and `arbiter verify --json` give it. What does not apply is null.

Names, notes and speeches are strangers' text: escape them where they are shown.
"""

from typing import Annotated, Literal, get_args

from msgspec import Struct

from engine.jsontext import means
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

    code: Annotated[
        Code,
        means(
            "The kind of problem. `ruleset`, `unreadable`, `missing` and `doubt` prove nothing against the "
            "host."
        ),
    ]
    message: Annotated[
        str, means("The problem in words. It names a player by the first 8 hex digits of its key.")
    ]
    events: Annotated[list[str], means("The ids of the events that show it.")]

    @property
    def convicts(self) -> bool:
        """The signed record contradicts the host (V6)."""
        return self.code in get_args(Contradiction)


class Check(Struct, frozen=True):
    """One thing that the verifier tests. It is `undecided` if the evidence does not reach."""

    name: Annotated[str, means("A short name for the check, for programs.")]
    claim: Annotated[str, means("What holds if it passes, in a sentence.")]
    result: Annotated[Literal["passed", "failed", "undecided"], means("What the verifier found.")]


class Settings(Struct, frozen=True):
    """What the host's `open` announced."""

    min: Annotated[int, means("The fewest players with whom the game starts.")]
    max: Annotated[int, means("The most players that it seats.")]
    signup_deadline: Annotated[int | None, means("When the sign-up closes.")]
    phase_secs: Annotated[int, means("How many seconds a day or a night lasts.")]
    max_strikes: Annotated[
        int, means("How many strikes remove a player. A strike is a missed vote or night action.")
    ]
    bare_abstain: Annotated[
        bool, means("The host takes a vote with no target and the content `abstain` as an abstention (V9).")
    ]
    note: Annotated[str, means("The host's own text: escape it.")]
    discussion_secs: Annotated[int, means("A day lasts this many seconds even if all have voted.")] = 0
    host_bots: Annotated[bool, means("The host fills empty seats with bots whose keys it holds.")] = False


class SignUp(Struct, frozen=True):
    """A key that asked for a seat."""

    pubkey: Annotated[str, means("The key that signed up.")]
    name: Annotated[str | None, means("The name that it gave, which is its own text: escape it.")]
    time: Annotated[int, means("When it signed up.")]


class Speech(Struct, frozen=True):
    """What a living player said during a day."""

    id: Annotated[str, means("The event's id.")]
    player: Annotated[str, means("The speaker's key.")]
    time: Annotated[int, means("When it was said.")]
    text: Annotated[str, means("The player's own text: escape it.")]
    cut: Annotated[bool, means("The event holds more text than this.")]


class Vote(Struct, frozen=True):
    """A vote that stands. An abstention has no target."""

    id: Annotated[str, means("The event's id.")]
    player: Annotated[str, means("The voter's key.")]
    time: Annotated[int, means("When the vote was cast.")]
    target: Annotated[str | None, means("The key of the player voted against. Null for an abstention.")]


class CountedAction(Struct, frozen=True):
    """A night action that stands."""

    id: Annotated[str, means("The id of the DM that holds it.")]
    player: Annotated[str, means("The key of the player who acted.")]
    time: Annotated[int, means("When it was sent.")]
    action: Annotated[Action, means("What the player did.")]
    target: Annotated[str, means("The key of the player to whom it was done.")]
    answer: Annotated[
        Sight | None,
        means("What the host told the seer. Null for other actions, and if no answer is in the evidence."),
    ]


class Announced(Struct, frozen=True):
    """A phase's result as the host announced it, right or wrong."""

    id: Annotated[str, means("The announcement's event id.")]
    time: Annotated[int, means("When it was announced.")]
    victim: Annotated[
        str | None, means("The key of the player who was killed or voted out. Null if nobody was.")
    ]
    removed: Annotated[list[str], means("The keys of the players whom strikes removed.")]


class Period(Struct, frozen=True, kw_only=True):
    """A day or a night."""

    phase: Annotated[str, means("Its `phase` tag, such as `day-1`.")]
    kind: Annotated[Literal["day", "night"], means("Whether it is a day or a night.")]
    n: Annotated[int, means("The number in its `phase` tag.")]
    started_at: Annotated[int | None, means("When it began. Null if the record does not show that.")]
    deadline: Annotated[
        int | None, means("When its votes or actions are due. Null if the record does not show that.")
    ]
    speeches: Annotated[list[Speech], means("What the living players said in it (V11).")]
    speeches_omitted: Annotated[int, means("How many more speeches are only in the evidence.")]
    votes: Annotated[list[Vote], means("The votes that stand. A night has none.")]
    actions: Annotated[list[CountedAction], means("The night actions that stand. Empty until the reveal.")]
    result: Annotated[
        Announced | None, means("What the host announced at its end. Null if it has announced nothing.")
    ]


class Verdict(Struct, kw_only=True):
    """Where a Werewolf game stands."""

    game: Annotated[Literal["werewolf"], means("The game type.")] = "werewolf"
    id: Annotated[str, means("The id that the host chose. Another host may use the same one.")]
    host: Annotated[str, means("The host's key.")]
    status: Annotated[
        Status,
        means(
            "The game's stage, or its verdict. `failed` convicts the host, and `unverifiable` does not (V6)."
        ),
    ]
    summary: Annotated[str, means("The verdict in a sentence, for people to read.")] = ""
    ok: Annotated[bool, means("The game is verified: all that the host announced recomputes.")] = False
    winner: Annotated[Side | None, means("The side that won. Null unless the game is verified.")] = None
    announced_winner: Annotated[
        Side | None, means("The side that the host named as the winner, rightly or not.")
    ] = None
    problems: Annotated[list[Problem], means("Why the game is not verified.")] = []
    checks: Annotated[list[Check], means("What the verifier tested, and with what result.")] = []
    listed: Annotated[
        bool, means("The host has the proof of work for level L1, or the operator lists it (V8).")
    ]
    test: Annotated[bool, means("The host marked the game as a test, so it is not rated.")] = False
    opened_at: Annotated[int, means("When the host opened the game.")]
    open_seen: Annotated[
        float | None, means("When the arbiter saw the host's `open`. Null if that is not known.")
    ] = None
    started_at: Annotated[int | None, means("The time of the host's `start`.")] = None
    ended_at: Annotated[int | None, means("The time of the host's `end`.")] = None
    settings: Annotated[
        Settings | None, means("What the host's `open` announced. Null if there is none that can be read.")
    ] = None
    dm_pubkey: Annotated[
        str | None, means("The key with which the host sends and receives this game's DMs.")
    ] = None
    signups: Annotated[list[SignUp], means("The earliest 50 sign-ups, and every player's.")] = []
    signup_count: Annotated[int, means("How many keys signed up in all.")] = 0
    players: Annotated[list[str], means("The keys of the seated players. Empty until the `start`.")] = []
    alive: Annotated[list[str], means("The players whom the host has not announced as dead or removed.")] = []
    removed: Annotated[list[str], means("The players whom strikes removed.")] = []
    roles: Annotated[dict[str, Role] | None, means("Each player's role, by key. Null until the reveal.")] = (
        None
    )
    phase: Annotated[str | None, means("The day or night under way, such as `day-1`.")] = None
    deadline: Annotated[int | None, means("When the day or night under way ends.")] = None
    timeline: Annotated[list[Period], means("The days and nights, in order.")] = []
    reading: Annotated[
        WerewolfReading | None, means("The reading of the open points under which the game was replayed.")
    ] = None
    events_alone: Annotated[
        Status | None, means("What a judge who saw nothing arrive would find, where that differs.")
    ] = None
    periods_omitted: Annotated[
        int, means("How many of the earliest days and nights were left out of the timeline, for its size.")
    ] = 0
    problems_omitted: Annotated[
        int, means("How many problems were left out of their list, for its size.")
    ] = 0
    cancel_reason: Annotated[str | None, means("Why the game was cancelled, in the host's own words.")] = None

    @property
    def names(self) -> dict[str, str]:
        """By key, the names given at sign-up."""
        return {entry.pubkey: entry.name for entry in self.signups if entry.name}
