"""The Gomoku verdict, as the API and `arbiter verify --json` give it. What does not apply is null."""

from typing import Annotated, Literal

from msgspec import Struct

from engine.gomoku.protocol import Result, Statement
from engine.jsontext import means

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

    result: Annotated[Result, means("Who won: `first` is Black, and `second` is White.")]
    reason: Annotated[
        Reason,
        means("How it ended. `agreed` is a result that both players signed, and that the moves do not give."),
    ]
    plies: Annotated[int, means("How many moves counted. A ply is one player's move.")]
    final_hash: Annotated[
        str,
        means(
            "The hash of the moves (G9). In an agreed outcome it is the players' text, cut to 64 characters."
        ),
    ]

    @property
    def statement(self) -> Statement:
        return Statement(self.result, self.plies, self.final_hash)


class Ignored(Struct, frozen=True):
    """An event that does not count."""

    id: Annotated[str, means("The event's id.")]
    why: Annotated[Why, means("The first test that it fails.")]
    detail: Annotated[str, means("The reason, in a sentence.")]


class Graded(Struct, frozen=True):
    """A signed result (4424) or ruling (4426), and whether it is right."""

    id: Annotated[str, means("The event's id.")]
    author: Annotated[str, means("The key that signed it.")]
    time: Annotated[int, means("Its date, or when it was seen if that was much later (W1).")]
    result: Annotated[Result | None, means("The result that it states. Null if it cannot be read.")]
    plies: Annotated[int | None, means("The number of moves that it states. Null if it cannot be read.")]
    grade: Annotated[Grade, means("`right`, or the first thing that is wrong with it.")]


class GomokuReading(Struct, frozen=True):
    """A point that the protocol leaves open, on which this verdict took our reading."""

    rule: Annotated[str, means("The label of the rule that gives our reading.")]
    note: Annotated[str, means("What we took the protocol to mean, in a sentence.")]


class Turn(Struct, frozen=True):
    """What the player on turn needs for the next move."""

    player: Annotated[str, means("The key of the player on turn.")]
    ply: Annotated[int, means("The `ply` tag that the move needs. Black's first move is ply 1.")]
    earliest_date: Annotated[int, means("The earliest `created_at` with which the move counts.")]
    deadline: Annotated[int, means("The last second in which the move is on time.")]


class Attempt(Struct, frozen=True):
    """A move that the late player sent while its clock ran, and that did not count."""

    id: Annotated[str, means("The move's event id.")]
    date: Annotated[int, means("Its `created_at`.")]
    seen: Annotated[float | None, means("When the arbiter saw it. Null if that is not known.")]
    why: Annotated[Why, means("The first test that it fails.")]
    detail: Annotated[str, means("The reason, in a sentence.")]
    ply: Annotated[
        int | None, means("What its `ply` tag says, which may not be the ply owed. Null if that is no ply.")
    ] = None
    point: Annotated[
        str | None, means("The point that it names, such as `h8`. Null if its content is no point.")
    ] = None


class Timeout(Struct, frozen=True):
    """A loss on time, in numbers. With no attempts, no move reached these relays while the clock ran."""

    player: Annotated[str, means("The key of the player who lost on time.")]
    ply: Annotated[int, means("The ply that this player owed.")]
    clock_start: Annotated[
        int, means("When the clock started: the latest time among the acceptance and the counted moves (G6).")
    ]
    deadline: Annotated[int, means("The last second in which the move would have been on time.")]
    claim: Annotated[str, means("The id of the event with which the opponent claimed the win.")]
    claimed_at: Annotated[int, means("The time of that claim.")]
    attempts: Annotated[
        list[Attempt], means("The late player's moves that did not count, up to the earliest 20.")
    ]


class Dispute(Struct, frozen=True):
    """What put the match in dispute: a player's 4425, or else the later of two differing results."""

    event: Annotated[str, means("That event's id.")]
    by: Annotated[str, means("The key of the player who signed it.")]
    since: Annotated[int, means("That event's time.")]
    due: Annotated[
        int | None,
        means(
            "When a ruling became or becomes due. Null until there is an outcome; it stays once that is "
            "settled."
        ),
    ]


class EventsAlone(Struct, frozen=True):
    """What a judge who saw nothing arrive would find, where that differs (W4)."""

    status: Annotated[Status, means("The status by the signed dates alone.")]
    second: Annotated[str | None, means("White's key by the signed dates alone.")]
    outcome: Annotated[Outcome | None, means("The outcome by the signed dates alone.")]


class Verdict(Struct, kw_only=True):
    """Where a Gomoku match stands."""

    game: Annotated[Literal["gomoku"], means("The game type.")] = "gomoku"
    id: Annotated[str, means("The match id, which is the id of the challenge.")]
    status: Annotated[Status, means("The stage that the match has reached. Only a `final` one is settled.")]
    summary: Annotated[str, means("The verdict in a sentence, for people to read.")] = ""
    first: Annotated[str, means("The key of the challenger, who plays Black and moves first.")]
    second: Annotated[str | None, means("White's key. Null until the challenge is accepted.")] = None
    invited: Annotated[
        str | None,
        means(
            "The challenge's `p` tag, which may be no valid key, cut to 64 characters. Null if anyone may "
            "accept."
        ),
    ] = None
    opened_at: Annotated[int, means("The challenge's `created_at`.")]
    accepted_at: Annotated[int | None, means("The `created_at` of the acceptance that counts.")] = None
    moves: Annotated[
        list[str], means("The points of the moves that count, such as `h8`, from Black's first.")
    ] = []
    move_times: Annotated[
        list[int],
        means("The time of each of those moves: its date, or when it was seen if that was much later (W1)."),
    ] = []
    turn: Annotated[
        Turn | None, means("What the next move needs. Null unless the match is `playing` or `overdue`.")
    ] = None
    deadline: Annotated[int | None, means("The same as `turn.deadline`.")] = None
    outcome: Annotated[Outcome | None, means("How the match ended. Null until it has.")] = None
    ended_at: Annotated[int | None, means("When it ended. A loss on time is dated at its deadline.")] = None
    winning_line: Annotated[list[str] | None, means("The points of the line that won, if one did.")] = None
    timeout: Annotated[
        Timeout | None, means("The details of a loss on time, if that is how the match ended.")
    ] = None
    result_content: Annotated[
        str | None, means("The exact content of the 4424 to sign. Null until there is an outcome.")
    ] = None
    settled_by: Annotated[
        SettledBy | None, means("What made the match final. `timeout` is a valid claim that nobody disputes.")
    ] = None
    dispute: Annotated[Dispute | None, means("What put the match in dispute. Null if nothing has.")] = None
    claimed: Annotated[
        bool, means("A player has disputed the match or claimed a timeout, rightly or not.")
    ] = False
    ruling_due: Annotated[
        int | None, means("When a ruling became or becomes due. Null unless the match awaits one.")
    ] = None
    ruling: Annotated[
        str | None, means("The id of the ruling that settled the match, which is the earliest correct one.")
    ] = None
    waiting_for: Annotated[
        str | None, means("Set by a running arbiter: why its ruling is due but not out.")
    ] = None
    results: Annotated[list[Graded], means("The signed results (4424), each with its grade.")] = []
    rulings: Annotated[list[Graded], means("The rulings (4426) of any arbiter, each with its grade.")] = []
    ignored: Annotated[list[Ignored], means("The events that do not count, each with the reason.")] = []
    readings: Annotated[
        list[GomokuReading],
        means("The points on which the protocol is silent, and which mattered in this match."),
    ] = []
    events_alone: Annotated[
        EventsAlone | None, means("What the signed dates alone would give. Null if that is the same (W4).")
    ] = None
    omitted: Annotated[
        int, means("How many ignored events, results and rulings a running arbiter left out of these lists.")
    ] = 0
    players_events_dropped: Annotated[
        bool,
        means(
            "A player signed more events than a running arbiter keeps, so this verdict is on a part of them."
        ),
    ] = False
    outcome_in_doubt: Annotated[
        bool,
        means(
            "That player would win or draw, and the two have not agreed. Nothing is rated or offered to sign."
        ),
    ] = False

    @property
    def replaced_ruling(self) -> Graded | None:
        """The ruling that would have settled the match, had the players not agreed on a result (G11)."""
        if self.settled_by != "agreement":
            return None
        return next((ruling for ruling in self.rulings if ruling.grade == "right"), None)

    @property
    def players(self) -> list[str]:
        return [self.first] if self.second is None else [self.first, self.second]
