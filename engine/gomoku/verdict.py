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
    reason: Reason
    plies: int
    final_hash: str

    @property
    def statement(self) -> Statement:
        return Statement(self.result, self.plies, self.final_hash)


class Ignored(Struct, frozen=True):
    """An event that does not count."""

    id: str
    why: Why
    detail: str


class Graded(Struct, frozen=True):
    """A signed result (4424) or ruling (4426), and whether it is right."""

    id: str
    author: str
    time: int
    result: Result | None
    plies: int | None
    grade: Grade


class GomokuReading(Struct, frozen=True):
    """A point that the protocol leaves open, on which this verdict took our reading."""

    rule: str
    note: str


class Turn(Struct, frozen=True):
    """What the player on turn needs for the next move."""

    player: str
    ply: int
    earliest_date: int
    deadline: int


class Attempt(Struct, frozen=True):
    """A move that the late player sent while its clock ran, and that did not count."""

    id: str
    date: int
    seen: float | None
    why: Why
    detail: str
    ply: int | None = None
    """What its `ply` tag says, which may not be the ply owed. Null if that is no ply."""
    point: str | None = None
    """Null if its content is no point."""


class Timeout(Struct, frozen=True):
    """A loss on time, in numbers. With no attempts, no move reached these relays while the clock ran."""

    player: str
    ply: int
    clock_start: int
    deadline: int
    claim: str
    claimed_at: int
    attempts: list[Attempt]
    """The earliest 20."""


class Dispute(Struct, frozen=True):
    """What put the match in dispute: a player's 4425, or else the later of two differing results."""

    event: str
    by: str
    since: int
    due: int | None
    """When a ruling became or becomes due. It stays after the match is settled."""


class EventsAlone(Struct, frozen=True):
    """What a judge who saw nothing arrive would find, where that differs (W4)."""

    status: Status
    second: str | None
    outcome: Outcome | None


class Verdict(Struct, kw_only=True):
    """Where a Gomoku match stands."""

    game: Literal["gomoku"] = "gomoku"
    id: str
    status: Status
    summary: str = ""
    first: str
    second: str | None = None
    invited: str | None = None
    opened_at: int
    accepted_at: int | None = None
    moves: list[str] = []
    move_times: list[int] = []
    turn: Turn | None = None
    deadline: int | None = None
    outcome: Outcome | None = None
    ended_at: int | None = None
    winning_line: list[str] | None = None
    timeout: Timeout | None = None
    result_content: str | None = None
    """The exact content of the 4424 to sign."""
    settled_by: SettledBy | None = None
    dispute: Dispute | None = None
    claimed: bool = False
    """A player has disputed the match or claimed a timeout, rightly or not."""
    ruling_due: int | None = None
    ruling: str | None = None
    waiting_for: str | None = None
    """Set by a running arbiter: why its ruling is due but not out."""
    results: list[Graded] = []
    rulings: list[Graded] = []
    ignored: list[Ignored] = []
    readings: list[GomokuReading] = []
    events_alone: EventsAlone | None = None
    omitted: int = 0
    """How many ignored events, results and rulings a running arbiter left out of these lists."""

    @property
    def replaced_ruling(self) -> Graded | None:
        """The ruling that would have settled the match, had the players not agreed on a result (G11)."""
        if self.settled_by != "agreement":
            return None
        return next((ruling for ruling in self.rulings if ruling.grade == "right"), None)

    @property
    def players(self) -> list[str]:
        return [self.first] if self.second is None else [self.first, self.second]
