"""Whether a verdict on what we kept is sure to be the verdict on everything that was delivered."""

import math

from engine.admission import LOST_IN_FORMAT_1, TURNED_AWAY, Loss, Losses
from engine.events import Event
from engine.evidence import BEFORE_ALL, Evidence
from engine.gomoku.admission import LOST_BIDS, LOST_LATE, LOST_REPLIES, lost_from
from engine.gomoku.protocol import MOVE, SIDES
from engine.gomoku.second_seat import SecondSeat
from engine.gomoku.verdict import Verdict

PLAYER_FLOODED = "a player signed more events than we keep, so the record may be incomplete"


def reason_to_withhold(verdict: Verdict, evidence: Evidence, losses: Losses) -> str | None:
    """None if no dropped event could change the players, the outcome or when a ruling is due."""
    if not losses:
        return None
    if TURNED_AWAY in losses:
        return "the store was full and turned away events of this match, so the record may be incomplete"
    seat = SecondSeat(verdict.id, evidence)
    if not _seat_is_sure(seat, evidence, losses):
        return "more keys contested the second seat than we keep, so we cannot tell who took it"
    is_whole = LOST_IN_FORMAT_1 not in losses
    for player in verdict.players:
        moves = losses.get(lost_from(player, "moves"))
        if lost_from(player, "statements") in losses:
            is_whole = False
        if moves and not _came_after_the_end(moves, verdict, seat, evidence):
            is_whole = False
    return None if is_whole else PLAYER_FLOODED


def has_lost_from(players: list[str], losses: Losses) -> bool:
    return LOST_IN_FORMAT_1 in losses or any(_has_flooded(player, losses) for player in players)


def may_have_lost_its_end(verdict: Verdict) -> bool:
    return verdict.players_events_dropped and verdict.outcome is None


def is_outcome_in_doubt(verdict: Verdict, losses: Losses) -> bool:
    """A player chooses what its flood makes us drop. Its defeat stands, or flooding would save points."""
    if verdict.outcome is None or verdict.settled_by == "agreement":
        return False
    sides = (
        side for side, player in zip(SIDES, verdict.players, strict=True) if _has_flooded(player, losses)
    )
    return any(verdict.outcome.result in (side, "draw") for side in sides)


def _has_flooded(player: str, losses: Losses) -> bool:
    return lost_from(player, "moves") in losses or lost_from(player, "statements") in losses


def _seat_is_sure(seat: SecondSeat, evidence: Evidence, losses: Losses) -> bool:
    if seat.acceptance is None:
        return True
    order = seat.witness.order(seat.acceptance)
    # A late bid that was dropped can come back without its `seen`, and would then look early.
    if LOST_LATE in losses and losses[LOST_LATE].order != order:
        return False
    if any(order > losses[name].order for name in (LOST_BIDS, LOST_REPLIES) if name in losses):
        return False

    # The holder is a `rewrite` if a rival had both accepted and replied before we saw the holder (W2).
    holder_seen = seat.witness.seen(seat.acceptance)
    lost_bid, lost_reply = losses.get(LOST_BIDS), losses.get(LOST_REPLIES)
    if max(_first_seen(lost_bid), _first_seen(lost_reply)) < holder_seen:
        return False
    earlier = [event for event in evidence.events if seat.witness.seen(event) < holder_seen]
    for loss, is_other_half in (lost_bid, seat.is_reply), (lost_reply, seat.is_bid):
        if loss and _first_seen(loss) < holder_seen:
            # A sort keeps both halves of a pair, so only a half that came after it can have lost the other.
            halves = filter(is_other_half, earlier)
            if any(_arrival(half, evidence) >= loss.since for half in halves):
                return False
    return True


def _arrival(event: Event, evidence: Evidence) -> float:
    return evidence.arrived.get(event.id, evidence.seen.get(event.id, math.inf))


def _came_after_the_end(loss: Loss, verdict: Verdict, seat: SecondSeat, evidence: Evidence) -> bool:
    """A finished board is safe from moves that are later than all that it rests on, by time and by `seen`."""
    if verdict.outcome is None or verdict.outcome.reason not in ("five", "full-board"):
        return False
    ended_at = max(verdict.move_times)
    moves = (event for event in evidence.events if event.kind == MOVE and event.pubkey in seat.players)
    played = [move for move in moves if seat.witness.time(move) <= ended_at]
    assert seat.acceptance
    last_there_by = max(map(seat.witness.there_by, [seat.acceptance, *played]))
    return loss.order[0] > ended_at and _first_seen(loss) >= last_there_by


def _first_seen(loss: Loss | None) -> float:
    if loss is None:
        return math.inf
    return BEFORE_ALL if loss.seen is None else loss.seen
