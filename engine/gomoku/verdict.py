"""The Gomoku verdict, as the API and `arbiter verify --json` give it. What does not apply is null."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Struct

from engine.gomoku.protocol import SIDES, Result, Statement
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
ClaimFailure = Literal["dated-ahead", "answered", "ended", "own-turn", "too-early", "waived", "incomplete"]
ForkType = Literal[
    "two-versions", "resignation", "late-answer", "seat", "second-version", "second-acceptance", "second-key"
]
ReadingName = Literal["witnessed", "dates", "arrived"]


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

    def winner(self, players: Sequence[str]) -> str | None:
        return None if self.result == "draw" else players[SIDES.index(self.result)]


class Ignored(Struct, frozen=True):
    """An event that does not count."""

    id: Annotated[str, means("The event's id.")]
    why: Annotated[Why, means("The first test that it fails.")]
    detail: Annotated[str, means("The reason, in a sentence.")]
    author: Annotated[str, means("The key that signed it.")] = ""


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


class FailedClaim(Struct, frozen=True):
    """A player's timeout claim that did not win the game."""

    id: Annotated[str, means("The claim's event id.")]
    author: Annotated[str, means("The key that signed it.")]
    time: Annotated[int, means("Its date, or when it was seen if that was much later (W1).")]
    why: Annotated[ClaimFailure, means("Why it failed.")]
    detail: Annotated[str, means("The reason, in a sentence.")]


class ForkEvent(Struct, frozen=True):
    """One of the two events that make a fork."""

    id: Annotated[str, means("The event's id.")]
    author: Annotated[str, means("The key that signed it.")]
    date: Annotated[int, means("Its `created_at`.")]
    reached_at: Annotated[float | None, means("When it reached the arbiter. Null if that is not known.")]
    point: Annotated[str | None, means("The point that it names. Null if it is no move.")]


class ForkReading(Struct, frozen=True):
    """One way to play a forked match through (W6)."""

    name: Annotated[ReadingName, means("As witnessed, by the signed dates alone, or as it arrived.")]
    second: Annotated[str, means("White's key in this reading.")]
    moves: Annotated[list[str], means("The points of the moves that count in it.")]
    outcome: Annotated[Outcome | None, means("How it ends. Null if it has not.")]
    winning_line: Annotated[list[str] | None, means("The points of the line that wins it, if one does.")]
    result_content: Annotated[str | None, means("The exact content of a 4424 that signs it.")]
    signed_by: Annotated[list[str], means("The keys of the players who have signed its outcome.")]
    awaits: Annotated[
        list[str], means("If these keys sign its outcome, the contest ends. Empty if it cannot end so.")
    ]


class Fork(Struct, frozen=True):
    """Why a player and the arbiter may have been shown different games (W5, W6)."""

    type: Annotated[
        ForkType,
        means("What was signed twice. The types that begin with `second` contest a match with no forker."),
    ]
    by: Annotated[str, means("The key that did it.")]
    ply: Annotated[int, means("The ply at which it did. 0 for a resignation or an acceptance.")]
    detail: Annotated[str, means("What happened, in a sentence.")]
    events: Annotated[list[ForkEvent], means("The two events that conflict.")]
    stands: Annotated[ReadingName, means("The reading that the rest of the verdict describes.")]
    readings: Annotated[list[ForkReading], means("The three readings. Two of them are often alike.")]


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
    failed_claims: Annotated[
        list[FailedClaim], means("The players' timeout claims that did not win, up to the latest 20.")
    ] = []
    result_content: Annotated[
        str | None,
        means(
            "The exact content of the 4424 to sign. Null without an outcome, if a player contests it, or if "
            "it is in doubt."
        ),
    ] = None
    contested: Annotated[
        bool, means("We cannot tell which game was played, so we neither rule on it nor rate it (W6).")
    ] = False
    forker: Annotated[str | None, means("The key of the player who forked the match, if one did (W5).")] = (
        None
    )
    fork: Annotated[
        Fork | None, means("The fork or the contest, with each reading. Null if there is none.")
    ] = None
    unrated: Annotated[bool, means('The challenge has `"rated":false` (F3).')] = False
    outcome_in_doubt: Annotated[
        bool,
        means(
            "Set by a running arbiter: a player who did not lose may have hidden moves in a flood, and its "
            "opponent has not signed the outcome. We do not rule on it, rate it or offer it to sign."
        ),
    ] = False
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
    ruling_deferred_until: Annotated[
        int | None,
        means(
            "We sign no ruling before this time, as the loser may be playing another game (W6). Mostly null."
        ),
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

    @property
    def rules_at(self) -> int | None:
        """From when we may sign the ruling that the match awaits."""
        return self.ruling_due and (self.ruling_deferred_until or self.ruling_due)

    @property
    def replaced_ruling(self) -> Graded | None:
        """The ruling that would have settled the match, had the players not agreed on a result (G11)."""
        if self.settled_by != "agreement":
            return None
        return next((ruling for ruling in self.rulings if ruling.grade == "right"), None)

    @property
    def lost_by_forker(self) -> bool:
        """Such a match is rated however short it is (F3)."""
        return self.forker is not None and self.has_lost(self.forker)

    @property
    def outsigned(self) -> set[str]:
        """The players whose opponent has signed the outcome, as a result or as its claim to a win on time."""
        signers = {result.author for result in self.results if result.grade == "right"}
        if self.timeout:
            signers |= set(self.players) - {self.timeout.player}
        return {player for player in self.players if signers - {player}}

    def has_lost(self, player: str) -> bool:
        return self.outcome is not None and self.outcome.winner(self.players) not in (None, player)

    def outcome_to_sign(self, player: str) -> Outcome | None:
        """In a contested match, that is a win that the player's signature would settle, and never a defeat
        that the opponent may have made up. Only agreement ends a contest for the seat."""
        if not (self.contested and self.fork) or self.fork.type == "seat":
            return self.outcome
        outcomes = [each.outcome for each in self.fork.readings if each.awaits == [player] and each.outcome]
        outcomes += [self.outcome] if self.outcome else []
        wins = [each for each in outcomes if each.winner(self.players) == player]
        return next(iter(wins or [each for each in outcomes if each.result == "draw"]), None)

    @property
    def players(self) -> list[str]:
        return [self.first] if self.second is None else [self.first, self.second]
