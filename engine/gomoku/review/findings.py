"""A review, as the command, the API and the MCP tool give it, and its findings in words.

The words claim only what is proven. That we found no win does not make a move safe.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Struct

from engine.gomoku.review.proof import Proof, fives
from engine.jsontext import means

MomentType = Literal["missed-five", "missed-block", "missed-win", "allowed-win"]
_COLOURS = ("White", "Black")  # By a ply's last bit.


class Moment(Struct, frozen=True):
    """A move at which the game turned, or could have."""

    ply: Annotated[int, means("The move's number. Odd plies are Black's.")]
    type: Annotated[
        MomentType,
        means(
            "`missed-five`: the player could have made five. `missed-block`: one point would have stopped"
            " the opponent's five. `missed-win`: the player had a proven win, and we find none on its next"
            " turn. `allowed-win`: the opponent has a proven win now, and we found none on its last turn."
        ),
    ]
    played: Annotated[str, means("The point that was played.")]
    instead: Annotated[str | None, means("The point that wins, or blocks the five. Null for `allowed-win`.")]
    proof: Annotated[
        Proof | None,
        means("The player's win before the move, or for `allowed-win` the opponent's after it."),
    ]


class ForcedWin(Struct, frozen=True):
    """The earliest of the winner's plies at which we found a forced win."""

    ply: Annotated[int, means("The ply's number.")]
    proof: Annotated[Proof, means("The win, from the position before that ply.")]


class Review(Struct, frozen=True):
    """Where a game was won and lost. It holds only what is proven, so other moves may be mistakes too."""

    id: Annotated[str, means("The match id.")]
    forced_win: Annotated[ForcedWin | None, means("Null if nobody won, or we found no forced win.")]
    moments: Annotated[list[Moment], means("In the order of play.")]


class Finding(NamedTuple):
    """A moment or the forced win, ready to show."""

    ply: int
    type: MomentType | Literal["forced-win"]
    sentence: str
    start: int
    """How many of the game's moves come before `line`."""
    line: list[str]
    """The proof's main line, or the missed block alone."""

    @property
    def name(self) -> str:
        """Such as `12-missed-win`."""
        return f"{self.ply}-{self.type}"

    @property
    def is_miss(self) -> bool:
        """Whether `line` begins with a better move than the one played."""
        return self.type.startswith("missed")


def findings(review: Review, moves: Sequence[str]) -> list[Finding]:
    found = []
    for moment in review.moments:
        start = moment.ply if moment.type == "allowed-win" else moment.ply - 1
        line = main_line(moment.proof, moves[:start]) if moment.proof else [str(moment.instead)]
        found.append(Finding(moment.ply, moment.type, _sentence(moment), start, line))
    if review.forced_win:
        ply, proof = review.forced_win.ply, review.forced_win.proof
        sentence = f"{_COLOURS[ply % 2]} had its first forced win that we found, starting with {proof.move}."
        found.append(Finding(ply, "forced-win", sentence, ply - 1, main_line(proof, moves[: ply - 1])))
    return sorted(found, key=lambda finding: (finding.ply, finding.type != "forced-win"))


def as_text(review: Review, moves: Sequence[str]) -> list[str]:
    lines = []
    for finding in findings(review, moves):
        lines.append(f"Ply {finding.ply}: {finding.sentence}")
        if len(finding.line) > 1:
            lines.append(f"  Main line: {' '.join(finding.line)}")
    return lines or ["We found no missed five, missed block or forced win."]


def _sentence(moment: Moment) -> str:
    opening, opponent = f"{_COLOURS[moment.ply % 2]} played {moment.played}", _COLOURS[1 - moment.ply % 2]
    match moment.type:
        case "missed-five":
            return f"{opening}, and missed five at {moment.instead}."
        case "missed-block":
            return f"{opening}, and left {opponent} a five that {moment.instead} would have blocked."
        case "missed-win":
            return f"{opening}, where {moment.instead} wins by force. We found no win on its next turn."
        case "allowed-win":
            return f"{opening}, and {opponent} then had a forced win. We found none on its turn before."


def main_line(proof: Proof, moves: Sequence[str]) -> list[str]:
    """The proof's moves against the longest defence, leaving out fours that only put off the end."""
    line, defender = [proof.move], 1 - len(moves) % 2
    while proof.replies:
        reply, proof = max(
            proof.replies.items(),
            key=lambda item: (not fives([*moves, *line, item[0]], defender), _depth(item[1])),
        )
        line += [reply, proof.move]
    return line


def _depth(proof: Proof) -> int:
    return 1 + max(map(_depth, proof.replies.values()), default=0)
