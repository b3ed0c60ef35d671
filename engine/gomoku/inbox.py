"""What a Gomoku match needs from one player. That is at most one thing at a time."""

from engine.evidence import DAY_S
from engine.gomoku.protocol import SIDES, Result
from engine.gomoku.verdict import ForkReading, Outcome, Turn, Verdict
from engine.inbox import Inbox, InboxItem, ItemType


class GomokuItem(InboxItem, frozen=True, kw_only=True):
    """Something that is due from one player of a Gomoku match."""

    side: Result
    """The player's own: `first` is Black."""
    opponent: str
    moves: list[str]
    ply: int | None = None
    """For a `turn`, the ply to play."""
    earliest_date: int | None = None
    """For a `turn`, the earliest `created_at` with which the move counts."""
    outcome: Outcome | None = None
    result_content: str | None = None
    """Once there is an outcome, the exact content of the 4424 to sign."""


def inbox(verdict: Verdict, pubkey: str, now: int, dispute_wait_s: int = DAY_S) -> Inbox:
    """The verdict may be older than `now`, provided that no event has arrived since."""
    if verdict.status == "open":
        if pubkey != verdict.invited or pubkey == verdict.first:
            return Inbox()
        return _due(verdict, pubkey, "invitation", verdict.opened_at, "You may accept, and play White.")
    if pubkey not in verdict.players:
        return Inbox()
    unsigned = _reading_to_sign(verdict, pubkey)
    if unsigned and pubkey not in unsigned.signed_by:
        summary = "The match is contested: sign this result if it is the game that you played."
        return _due(verdict, pubkey, "sign-result", last_activity(verdict), summary, reading=unsigned)
    if verdict.status == "final" or (verdict.contested and not verdict.turn):
        return Inbox()
    if verdict.turn:
        return _in_play(verdict, verdict.turn, pubkey, now)
    if verdict.outcome and not verdict.outcome_in_doubt:  # The loser's signature would settle the doubt.
        return _after_play(verdict, pubkey, now, dispute_wait_s)
    return Inbox()


def is_turn_of(verdict: Verdict, pubkey: str) -> bool:
    return verdict.turn is not None and verdict.turn.player == pubkey


def last_activity(verdict: Verdict) -> int:
    return max(verdict.opened_at, verdict.accepted_at or 0, verdict.ended_at or 0, *verdict.move_times)


def _reading_to_sign(verdict: Verdict, pubkey: str) -> ForkReading | None:
    outcome = verdict.outcome_to_sign(pubkey)
    readings = verdict.fork.readings if verdict.fork and verdict.contested and outcome else []
    return next((reading for reading in readings if reading.outcome == outcome), None)


def _in_play(verdict: Verdict, turn: Turn, pubkey: str, now: int) -> Inbox:
    """G7: a late move counts until the timeout is claimed, so a turn outlasts its deadline."""
    if turn.player == pubkey:
        return _due(verdict, pubkey, "turn", last_activity(verdict), f"Play ply {turn.ply}.", turn)
    overdue_at = turn.deadline + 1
    if now < overdue_at:
        return Inbox(changes_at=overdue_at)
    return _due(verdict, pubkey, "claim-timeout", overdue_at, "The opponent is late: claim the match.")


def _after_play(verdict: Verdict, pubkey: str, now: int, dispute_wait_s: int) -> Inbox:
    ended_at = last_activity(verdict)
    if not any(result.author == pubkey and result.grade == "right" for result in verdict.results):
        summary = "The match has ended: sign its result."
        if verdict.ruling_due and verdict.ruling_deferred_until and verdict.has_lost(pubkey):
            summary = "Our ruling is deferred: sign this defeat only if it is the game that you played."
        return _due(verdict, pubkey, "sign-result", ended_at, summary)
    if verdict.status == "disputed":  # G12: the rest is up to the arbiters.
        return Inbox()
    possible_at = ended_at + dispute_wait_s
    if now < possible_at:
        return Inbox(changes_at=possible_at)
    return _due(verdict, pubkey, "dispute", possible_at, "The opponent has not signed: ask for a ruling.")


def _due(
    verdict: Verdict,
    pubkey: str,
    type_: ItemType,
    since: int,
    summary: str,
    turn: Turn | None = None,
    reading: ForkReading | None = None,
) -> Inbox:
    game = reading or verdict
    is_first = pubkey == verdict.first
    opponent = verdict.second if is_first else verdict.first
    assert opponent, "nothing is due from a challenger until the acceptance"
    item = GomokuItem(
        type=type_,
        game=verdict.game,
        id=verdict.id,
        deadline=turn.deadline if turn else None,
        since=since,
        invited_by=opponent if type_ == "invitation" else None,
        summary=summary,
        side=SIDES[0 if is_first else 1],
        opponent=opponent,
        moves=game.moves,
        ply=turn.ply if turn else None,
        earliest_date=turn.earliest_date if turn else None,
        outcome=game.outcome,
        result_content=game.result_content,
    )
    return Inbox((item,))
