"""A Gomoku match in words for a model: the board, where it stands, and which tool to call next."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from arbiter.mcp.results import by_deadline
from engine.dates import utc
from engine.events import is_hex32
from engine.gomoku.diagram import diagram
from engine.gomoku.inbox import GomokuItem, inbox
from engine.gomoku.verdict import Verdict

MAX_SHOWN = 10
"""Of a match's ignored events, results and rulings. Anyone can add to those."""

AnyVerdict = TypeVar("AnyVerdict", bound=Verdict)


def shortened(verdict: AnyVerdict) -> AnyVerdict:
    """What the players signed, and the ruling that counts, are the last to go."""
    ignored = sorted(verdict.ignored, key=lambda each: each.why in ("not-a-player", "not-invited"))
    results = sorted(verdict.results, key=lambda each: each.author not in verdict.players)
    rulings = sorted(verdict.rulings, key=lambda each: each.id != verdict.ruling)
    omitted = sum(max(len(entries) - MAX_SHOWN, 0) for entries in (ignored, results, rulings))
    return replace(
        verdict,
        ignored=ignored[:MAX_SHOWN],
        results=results[:MAX_SHOWN],
        rulings=rulings[:MAX_SHOWN],
        omitted=verdict.omitted + omitted,
    )


def board(moves: Sequence[str], winning_line: Sequence[str] | None = None) -> str:
    """The stones are also listed, since a model miscounts columns."""
    black, white = " ".join(moves[0::2]) or "none", " ".join(moves[1::2]) or "none"
    return "\n".join([*diagram(moves, winning_line), f"Black (X): {black}", f"White (O): {white}"])


def match_lines(verdict: Verdict, me: str | None) -> Iterator[str]:
    yield heading(verdict, me)
    if verdict.second:
        yield board(verdict.moves, verdict.winning_line)
    yield verdict.summary


def record_lines(verdict: Verdict) -> Iterator[str]:
    """Each claim and ruling with its grade, and what did not count."""
    for kind, entries in (("Result", verdict.results), ("Ruling", verdict.rulings)):
        for entry in entries:
            yield f"{kind} {entry.id} by {entry.author} says {entry.result}, and is graded {entry.grade}."
    for ignored in verdict.ignored:
        yield f"Ignored {ignored.id}, {ignored.why}: {ignored.detail}."
    if verdict.omitted:
        yield f"{verdict.omitted} more such entries are left out."


def heading(verdict: Verdict, me: str | None) -> str:
    def who(pubkey: str) -> str:
        return "you" if pubkey == me else pubkey

    if verdict.second:
        white = f"White is {who(verdict.second)}"
    elif is_hex32(verdict.invited):
        white = f"only {who(verdict.invited)} may accept"
    else:
        white = "nobody may accept" if verdict.invited else "anyone may accept"
    return f"Match {verdict.id} ({verdict.status}): Black is {who(verdict.first)}, and {white}."


def due_next(verdict: Verdict, me: str | None, now: float, dispute_wait_s: int) -> str:
    if me is None:
        return "Nothing: this server has no key, and only reads."
    for item in inbox(verdict, me, int(now), dispute_wait_s).items:
        assert isinstance(item, GomokuItem)
        return instruction(item, now)
    if me not in verdict.players:
        is_free = verdict.status == "open" and not verdict.invited
        return "You may take White with gomoku_accept." if is_free else "Nothing: you are not in this match."
    if verdict.status == "final":
        return "Nothing: the match is over and settled."
    if verdict.status == "open":
        return "Call gomoku_wait. It is your turn once somebody accepts."
    if verdict.turn:
        return f"Call gomoku_wait. The opponent must move by {utc(verdict.turn.deadline)}."
    if verdict.status == "disputed":
        return "Nothing: the arbiters will rule. arbiter_dispute shows how that stands."
    if verdict.outcome:
        return (
            "Nothing: you have signed the result, and the match is final once the opponent has. "
            "If it never does, gomoku_wait will offer a dispute."
        )
    return "Call gomoku_wait, as the relays lack a part of this match."


def instruction(item: GomokuItem, now: float) -> str:
    match = f'match="{item.id}"'
    if item.type == "turn":
        assert item.deadline is not None, "a turn has a deadline"
        colour = "Black (X)" if item.side == "first" else "White (O)"
        when = by_deadline(item.deadline, now)
        return f"You are {colour}. Call gomoku_move with {match} and an empty point, {when}."
    if item.type == "invitation":
        return (
            f"{item.opponent} invites you. Call gomoku_accept with {match}, "
            "or ignore it by calling gomoku_wait with invitations=false."
        )
    return f'{item.summary} Call gomoku_finish with {match} and action="{item.type}".'


def item_lines(item: GomokuItem) -> Iterator[str]:
    yield f"Due in match {item.id}: {item.type}, against {item.opponent}."
    if item.outcome:
        winner = {item.side: "You won", "draw": "It is a draw"}.get(item.outcome.result, "You lost")
        yield f"{winner} ({item.outcome.reason})."
