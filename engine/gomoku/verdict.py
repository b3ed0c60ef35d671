"""The Gomoku verdict, as the API and `arbiter verify --json` give it. What does not apply is null."""

from typing import Literal

from msgspec import Struct

from engine.gomoku.protocol import Result, Statement

Status = Literal["open", "playing", "overdue", "incomplete", "ended", "disputed", "final"]
Reason = Literal["five", "full-board", "resign", "timeout", "agreed"]
SettledBy = Literal["agreement", "ruling", "timeout"]
Why = Literal[
    "far-future",
    "self-accept",
    "not-invited",
    "not-a-player",
    "malformed",
    "out-of-turn",
    "backdated",
    "occupied",
    "superseded",
    "unreached",
    "rewrite",
]
Grade = Literal[
    "right",
    "unreadable",
    "not-a-player",
    "no-outcome",
    "wrong-result",
    "wrong-plies",
    "wrong-hash",
    "not-in-dispute",
    "too-early",
    "dated-ahead",
]


class Outcome(Struct, frozen=True):
    """How a match ended. This is also the content of a result or a ruling."""

    result: Result
    """Who won: `first` is Black, and `second` is White."""
    reason: Reason
    """How it ended. `agreed` is a result that both players signed, and that the moves do not give."""
    plies: int
    """How many moves counted. A ply is one player's move."""
    final_hash: str
    """The hash of the moves (G9). In an agreed outcome it is the players' text, cut to 64 characters."""

    @property
    def statement(self) -> Statement:
        return Statement(self.result, self.plies, self.final_hash)


class Ignored(Struct, frozen=True):
    """An event that does not count."""

    id: str
    """The event's id."""
    why: Why
    """The first test that it fails."""
    detail: str
    """The reason, in a sentence."""


class Graded(Struct, frozen=True):
    """A signed result (4424) or ruling (4426), and whether it is right."""

    id: str
    """The event's id."""
    author: str
    """The key that signed it."""
    time: int
    """Its date, or when it was seen if that was much later (W1)."""
    result: Result | None
    """The result that it states. Null if it cannot be read."""
    plies: int | None
    """The number of moves that it states. Null if it cannot be read."""
    grade: Grade
    """`right`, or the first thing that is wrong with it."""


class GomokuReading(Struct, frozen=True):
    """A point that the protocol leaves open, on which this verdict took our reading."""

    rule: str
    """The label of the rule that gives our reading."""
    note: str
    """What we took the protocol to mean, in a sentence."""


class Turn(Struct, frozen=True):
    """What the player on turn needs for the next move."""

    player: str
    """The key of the player on turn."""
    ply: int
    """The `ply` tag that the move needs. Black's first move is ply 1."""
    earliest_date: int
    """The earliest `created_at` with which the move counts."""
    deadline: int
    """The last second in which the move is on time."""


class Attempt(Struct, frozen=True):
    """A move that the late player sent while its clock ran, and that did not count."""

    id: str
    """The move's event id."""
    date: int
    """Its `created_at`."""
    seen: float | None
    """When the arbiter saw it. Null if that is not known."""
    why: Why
    """The first test that it fails."""
    detail: str
    """The reason, in a sentence."""
    ply: int | None = None
    """What its `ply` tag says, which may not be the ply owed. Null if that is no ply."""
    point: str | None = None
    """The point that it names, such as `h8`. Null if its content is no point."""


class Timeout(Struct, frozen=True):
    """A loss on time, in numbers. With no attempts, no move reached these relays while the clock ran."""

    player: str
    """The key of the player who lost on time."""
    ply: int
    """The ply that this player owed."""
    clock_start: int
    """When the clock started: the latest time among the acceptance and the counted moves (G6)."""
    deadline: int
    """The last second in which the move would have been on time."""
    claim: str
    """The id of the event with which the opponent claimed the win."""
    claimed_at: int
    """The time of that claim."""
    attempts: list[Attempt]
    """The late player's moves that did not count, up to the earliest 20."""


class Dispute(Struct, frozen=True):
    """What put the match in dispute: a player's 4425, or else the later of two differing results."""

    event: str
    """That event's id."""
    by: str
    """The key of the player who signed it."""
    since: int
    """That event's time."""
    due: int | None
    """When a ruling became or becomes due. Null until there is an outcome; it stays once that is settled."""


class EventsAlone(Struct, frozen=True):
    """What a judge who saw nothing arrive would find, where that differs (W4)."""

    status: Status
    """The status by the signed dates alone."""
    second: str | None
    """White's key by the signed dates alone."""
    outcome: Outcome | None
    """The outcome by the signed dates alone."""


class Verdict(Struct, kw_only=True):
    """Where a Gomoku match stands."""

    game: Literal["gomoku"] = "gomoku"
    """The game type."""
    id: str
    """The match id, which is the id of the challenge."""
    status: Status
    """The stage that the match has reached. Only a `final` one is settled."""
    summary: str = ""
    """The verdict in a sentence, for people to read."""
    first: str
    """The key of the challenger, who plays Black and moves first."""
    second: str | None = None
    """White's key. Null until the challenge is accepted."""
    invited: str | None = None
    """The challenge's `p` tag, which may be no valid key, cut to 64 characters. Null if anyone may accept."""
    opened_at: int
    """The challenge's `created_at`."""
    accepted_at: int | None = None
    """The `created_at` of the acceptance that counts."""
    moves: list[str] = []
    """The points of the moves that count, such as `h8`, from Black's first."""
    move_times: list[int] = []
    """The time of each of those moves: its date, or when it was seen if that was much later (W1)."""
    turn: Turn | None = None
    """What the next move needs. Null unless the match is `playing` or `overdue`."""
    deadline: int | None = None
    """The same as `turn.deadline`."""
    outcome: Outcome | None = None
    """How the match ended. Null until it has."""
    ended_at: int | None = None
    """When it ended. A loss on time is dated at its deadline."""
    winning_line: list[str] | None = None
    """The points of the line that won, if one did."""
    timeout: Timeout | None = None
    """The details of a loss on time, if that is how the match ended."""
    result_content: str | None = None
    """The exact content of the 4424 to sign. Null until there is an outcome."""
    settled_by: SettledBy | None = None
    """What made the match final. `timeout` is a valid claim that nobody disputes."""
    dispute: Dispute | None = None
    """What put the match in dispute. Null if nothing has."""
    claimed: bool = False
    """A player has disputed the match or claimed a timeout, rightly or not."""
    ruling_due: int | None = None
    """When a ruling became or becomes due. Null unless the match awaits one."""
    ruling: str | None = None
    """The id of the ruling that settled the match, which is the earliest correct one."""
    waiting_for: str | None = None
    """Set by a running arbiter: why its ruling is due but not out."""
    results: list[Graded] = []
    """The signed results (4424), each with its grade."""
    rulings: list[Graded] = []
    """The rulings (4426) of any arbiter, each with its grade."""
    ignored: list[Ignored] = []
    """The events that do not count, each with the reason."""
    readings: list[GomokuReading] = []
    """The points on which the protocol is silent, and which mattered in this match."""
    events_alone: EventsAlone | None = None
    """What the signed dates alone would give. Null if that is the same (W4)."""
    omitted: int = 0
    """How many ignored events, results and rulings a running arbiter left out of these lists."""
    players_events_dropped: bool = False
    """A player signed more events than a running arbiter keeps, so this verdict is on a part of them."""
    outcome_in_doubt: bool = False
    """That player would win or draw, and the two have not agreed. Nothing is rated or offered to sign."""

    @property
    def replaced_ruling(self) -> Graded | None:
        """The ruling that would have settled the match, had the players not agreed on a result (G11)."""
        if self.settled_by != "agreement":
            return None
        return next((ruling for ruling in self.rulings if ruling.grade == "right"), None)

    @property
    def players(self) -> list[str]:
        return [self.first] if self.second is None else [self.first, self.second]
