"""A verdict in one sentence, and its board as text."""

from collections.abc import Sequence

from engine.dates import utc
from engine.gomoku.protocol import POINTS, SIZE
from engine.gomoku.verdict import Fork, Outcome, Verdict

COLOURS = {"first": "Black", "second": "White"}
_STONES = "XO"


def summarise(verdict: Verdict) -> str:
    if verdict.contested and verdict.fork:
        return f"The match is contested. {verdict.fork.detail} {_way_out(verdict, verdict.fork)}"
    if verdict.outcome:
        return f"{describe(verdict.outcome)}; {_standing(verdict)}."
    if verdict.status == "open":
        return f"The challenge is waiting for {'the invited player' if verdict.invited else 'an opponent'}."
    return _whose_turn(verdict)


def _whose_turn(verdict: Verdict) -> str:
    ply = len(verdict.moves) + 1
    colour = "Black" if ply % 2 else "White"
    if verdict.deadline is None:
        return f"Ply {ply} is missing although both players went on, so the match cannot be judged."
    if verdict.status == "overdue":
        return f"{colour} has owed ply {ply} since {utc(verdict.deadline)}, and no valid claim has been made."
    return f"{colour} is to play ply {ply} by {utc(verdict.deadline)}."


def describe(outcome: Outcome) -> str:
    after = f"after {outcome.plies} {'ply' if outcome.plies == 1 else 'plies'}"
    if outcome.result == "draw":
        return f"A draw {'by agreement' if outcome.reason == 'agreed' else 'on a full board'} {after}"
    how = {"five": "with five in a row", "resign": "by resignation", "timeout": "on time"}
    return f"{COLOURS[outcome.result]} wins {how.get(outcome.reason, 'by agreement')} {after}"


def _way_out(verdict: Verdict, fork: Fork) -> str:
    for reading in fork.readings:
        outcome, players = reading.outcome, [verdict.first, reading.second]
        if outcome and reading.awaits == [outcome.winner(players)]:
            return f"{describe(outcome)} if {COLOURS[outcome.result]} signs that result."
    if verdict.turn:
        return _whose_turn(verdict)
    return "No ruling is signed while it is, and matching results from both players can settle it."


def _standing(verdict: Verdict) -> str:
    if verdict.ruling_due is not None and verdict.ruling_deferred_until:
        until = utc(verdict.ruling_deferred_until)
        return f"the loser may be playing another version of the game, so our ruling waits until {until}"
    if verdict.ruling_due is not None:
        return f"the match is disputed, and a ruling is due from {utc(verdict.ruling_due)}"
    if verdict.replaced_ruling:
        return "both players signed this result, and their agreement replaced the ruling"
    return {
        "agreement": "both players signed this result",
        "ruling": "a ruling settled the dispute",
        "timeout": "the claim is not disputed",
        None: "the players have not both signed it yet",
    }[verdict.settled_by]


def diagram(moves: Sequence[str], winning_line: Sequence[str] | None = None) -> list[str]:
    """A position as lines of text. Black is X, White is O, and row 1 is at the bottom."""
    cells = dict.fromkeys(POINTS, " . ")
    for index, point in enumerate(moves):
        stone = _STONES[index % 2]
        if point == moves[-1]:
            cells[point] = f"({stone})"
        elif point in (winning_line or ()):
            cells[point] = f"[{stone}]"
        else:
            cells[point] = f" {stone} "
    lines = ["   " + "  ".join(point[0] for point in POINTS[:SIZE]).rjust(3 * SIZE - 1)]
    for row in range(SIZE, 0, -1):
        points = POINTS[(row - 1) * SIZE : row * SIZE]
        lines.append(f"{row:2} {''.join(cells[point] for point in points)}".rstrip())
    legend = [f"( ) last move: {moves[-1]}"] if moves else []
    if winning_line:
        legend.append(f"[ ] winning line: {' '.join(winning_line)}")
    return [*lines, "   ".join(["", *legend])] if legend else lines
