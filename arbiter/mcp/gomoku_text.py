"""A Gomoku match in words for a model: where it stands, and which tool to call next."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec.structs import replace

from arbiter.agents.gomoku import Client
from arbiter.mcp.board import STONES, board
from arbiter.mcp.directory import Directory, short
from arbiter.mcp.results import time_left
from engine.dates import duration
from engine.events import is_hex32
from engine.gomoku.inbox import GomokuItem, inbox
from engine.gomoku.protocol import SIDES
from engine.gomoku.verdict import Outcome, Verdict
from engine.gomoku.wording import describe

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


def people_in(verdict: Verdict) -> list[str | None]:
    graded = (entry.author for entry in (*verdict.results, *verdict.rulings))
    return [verdict.first, verdict.second, verdict.invited, *graded]


def heading(verdict: Verdict, directory: Directory) -> str:
    if verdict.second:
        white = f"White is {directory.label(verdict.second)}"
    elif is_hex32(verdict.invited):
        white = f"only {directory.label(verdict.invited)} may accept"
    else:
        white = "nobody may accept" if verdict.invited else "anyone may accept"
    status = "contested" if verdict.contested else verdict.status
    black = directory.label(verdict.first)
    return f"Match {directory.handle(verdict.id)} ({status}): Black is {black}, and {white}."


def whole_board(verdict: Verdict) -> str:
    """The stones are also listed, since a model miscounts columns."""
    black, white = " ".join(verdict.moves[0::2]) or "none", " ".join(verdict.moves[1::2]) or "none"
    winning = [f"Winning line: {' '.join(verdict.winning_line)}"] if verdict.winning_line else []
    return "\n".join([board(verdict.moves), f"Black (X): {black}", f"White (O): {white}", *winning])


def verdict_lines(verdict: Verdict, directory: Directory) -> Iterator[str]:
    """The match, each claim and ruling with its grade, and what did not count."""
    yield heading(verdict, directory)
    if verdict.second:
        yield whole_board(verdict)
    yield verdict.summary
    for kind, entries in (("Result", verdict.results), ("Ruling", verdict.rulings)):
        for entry in entries:
            author = directory.label(entry.author)
            yield f"{kind} {short(entry.id)} by {author} says {entry.result}, and is graded {entry.grade}."
    for ignored in verdict.ignored:
        yield f"Ignored {short(ignored.id)}, {ignored.why}: {ignored.detail}."
    if verdict.omitted:
        yield f"{verdict.omitted} more such entries are left out."


def ending(verdict: Verdict, me: str) -> Iterator[str]:
    if verdict.contested:
        yield "The match is contested, so no outcome counts yet. gomoku_show says why."
    elif verdict.outcome:
        yield outcome_line(verdict.outcome, SIDES[verdict.first != me])


def outcome_line(outcome: Outcome, side: str) -> str:
    return f"{describe(outcome)}." + {side: " You won.", "draw": ""}.get(outcome.result, " You lost.")


def item_due(verdict: Verdict, client: Client) -> GomokuItem | None:
    items = inbox(verdict, client.pubkey, int(client.clock()), client.dispute_wait_s).items
    return next((item for item in items if isinstance(item, GomokuItem)), None)


def due_next(verdict: Verdict, client: Client, me: str | None, match: str | None) -> str:
    """`match` is how to name it in a call, or None if the model needs no reminder."""
    if me is None:
        return "Nothing: this server has no key, and only reads."
    item = item_due(verdict, client)
    if item:
        return instruction(item, client.clock(), match)
    if me not in verdict.players:
        is_free = verdict.status == "open" and not verdict.invited
        return "You may take White with gomoku_accept." if is_free else "Nothing: you are not in this match."
    to_wait = f"To wait, call {_call('gomoku_play', match, 'no point')}."
    if verdict.status == "open":
        return f"Nobody has accepted yet. {to_wait}"
    if verdict.turn:
        left = duration(max(verdict.turn.deadline - client.clock(), 0), 1)
        return f"The opponent has {left}. {to_wait}"
    if verdict.contested:
        return "Nothing: this arbiter neither rules on a match nor rates it while it is contested."
    if verdict.status == "final":
        return "Nothing: the match is over and settled."
    if verdict.status == "disputed":
        return "Nothing: the arbiters will rule. arbiter_dispute shows how that stands."
    if verdict.outcome:
        return "Nothing: you have signed. If the opponent never does, gomoku_wait will offer a dispute."
    return "Call gomoku_wait, as the relays lack a part of this match."


def instruction(item: GomokuItem, now: float, match: str | None) -> str:
    if item.type == "turn":
        assert item.deadline is not None, "a turn has a deadline"
        stone = STONES[item.side != "first"]
        return f"You are {stone}. Call {_call('gomoku_play', match)} {time_left(item.deadline, now)}."
    if item.type == "invitation":
        accept = _call("gomoku_accept", match)
        return f"Call {accept}, or ignore it by calling gomoku_wait with invitations=false."
    finish = _call("gomoku_finish", match, f'action="{item.type}"')
    return f"{item.summary} Call {finish}."


def _call(tool: str, match: str | None, *more: str) -> str:
    arguments = [f'match="{match}"', *more] if match else more
    return f"{tool} with {' and '.join(arguments)}" if arguments else tool
