"""Which events of a crowded match are kept. `engine.admission` explains when and how a topic is sorted.

*Ignored* is not the same as *never*. A move that is `occupied` or `unreached` today counts tomorrow if
an earlier ply changes, so this module does not replay the game. It asks only what an event could become:

| Shelf      | Holds                                                    | Past its allowance           |
| ---------- | -------------------------------------------------------- | ---------------------------- |
| a player's | well-formed moves, resignations, statements and disputes | lost                         |
| bids       | valid acceptances that were seen before the seat closed  | lost                         |
| replies    | strangers' ply 2 that were seen before the seat closed   | lost                         |
| pairs      | both of those, from keys that signed both                | bids or replies              |
| late       | both of those, seen after it closed                      | dropped; the topic is sealed |
| hole marks | one malformed move for each ply (G8)                     | samples                      |
| rulings    | anybody's, the right ones first                          | dropped                      |
| samples    | everything else                                          | dropped                      |

A stranger's moves are samples. If that stranger later takes the seat, the store has the match read
again. `engine.gomoku.losses` decides whether a ruling may still be signed after a loss.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec.structs import replace

from engine.admission import KIB, MIB, NOTHING, Allowance, Crowd, Held, Loss, Progress, Shelves, Sorting
from engine.events import MAX_DATE, Event
from engine.evidence import DAY_S, Evidence
from engine.gomoku.judge import judge
from engine.gomoku.protocol import (
    ACCEPT,
    CHALLENGE,
    DISPUTE,
    MOVE,
    POINT_NUMBERS,
    RESIGN,
    RESULT,
    RULING,
    claims_timeout,
    move_text,
    ply_of,
    statement_of,
)
from engine.gomoku.second_seat import SecondSeat

PLAYER = Allowance(events=12_000, bytes=12 * MIB, body_bytes=5 * MIB)
"""Text outside ASCII swells in a record, so 4 MB on the wire may need three times that."""
STATEMENTS = Allowance(events=100, bytes=256 * KIB, body_bytes=256 * KIB)
"""Apart from `PLAYER`, so that a player whose moves are past their allowance can still dispute."""
RIVALS = Allowance(events=5000, bytes=5 * MIB, body_bytes=256 * KIB)
LATE_RIVALS = Allowance(events=1000, bytes=MIB, body_bytes=128 * KIB)
RULINGS = Allowance(events=50, bytes=256 * KIB, body_bytes=256 * KIB)
_HOLE_MARKS = Allowance(events=225, bytes=MIB, body_bytes=128 * KIB)

# The names of the losses, beside those of `lost_from`.
LOST_BIDS, LOST_REPLIES, LOST_LATE = "bids", "replies", "late"


def sort(crowd: Crowd) -> Sorting:
    seat = SecondSeat(crowd.name, crowd.evidence)
    shelves, players = Shelves(crowd), seat.players
    rivals, rulings, never = [], [], []
    for held in crowd.held:
        event = held.event
        if event.kind == CHALLENGE:
            continue
        if event.kind == RULING:
            rulings.append(held)
        elif event.pubkey in players and _could_count(event, seat):
            _shelve_for_player(shelves, held, seat)
        elif seat.is_bid(event) or seat.is_reply(event):
            rivals.append(held)
        else:
            never.append(held)

    _shelve_rivals(shelves, rivals, seat, crowd)
    _shelve_rulings(shelves, rulings, crowd)
    hole_marks = _hole_marks(never, players)
    for held in never:
        if held.event.id in hole_marks:
            is_kept = shelves.put(held, "hole marks", _HOLE_MARKS)
            assert is_kept, "there is at most one for each ply"
        else:
            shelves.put_sample(held)
    shelves.sorting.members = sorted(players)
    shelves.sorting.is_sealed = LOST_LATE in shelves.sorting.losses
    return shelves.sorting


def lost_from(player: str, what: Literal["moves", "statements"]) -> str:
    """Each player's losses are apart, as they stop mattering if that key loses the seat."""
    return f"{what} {player}"


def progress(match_id: str, evidence: Evidence) -> Progress:
    seat = SecondSeat(match_id, evidence)
    if not any(seat.is_bid(event) for event in evidence.events):
        return "untaken"
    acts = (event for event in evidence.events if event.pubkey in seat.players)
    return "played" if seat.acceptance and any(_could_count(event, seat) for event in acts) else "taken"


def _could_count(event: Event, seat: SecondSeat) -> bool:
    """For a player's event. Acceptances are shelved with the rivals'."""
    if event.kind == RESULT:
        return statement_of(event) is not None or claims_timeout(event)
    if event.kind != MOVE:
        return event.kind == DISPUTE
    text = move_text(event)
    if text == RESIGN and event.created_at >= seat.challenge.created_at:
        return True
    return seat.is_reply(event) or (text in POINT_NUMBERS and _is_in_turn(event, seat.players))


def _is_in_turn(move: Event, players: list[str]) -> bool:
    ply = ply_of(move)
    return ply is not None and (move.pubkey == players[0]) == (ply % 2 == 1)


def _shelve_for_player(shelves: Shelves, held: Held, seat: SecondSeat) -> None:
    event = held.event
    if event.kind != MOVE and shelves.put(held, f"statements {event.pubkey}", STATEMENTS):
        return
    if not shelves.put(held, event.pubkey, PLAYER):
        name = lost_from(event.pubkey, "moves" if event.kind == MOVE else "statements")
        shelves.lose(held, name, seat.witness.order(event))


def _shelve_rivals(shelves: Shelves, rivals: list[Held], seat: SecondSeat, crowd: Crowd) -> None:
    """A loss here records the leader's order: the dropped ones cannot beat a holder who is as early."""
    bids = [held.event for held in rivals if held.event.kind == ACCEPT]
    leader = seat.acceptance or min(bids, key=seat.witness.order, default=seat.challenge)
    leader_order = seat.witness.order(leader)
    is_long_closed = crowd.evidence.now > seat.closes_at + DAY_S
    paired = _signers_of_both(seat, crowd.evidence)
    for held in rivals:
        if held.event is leader:
            continue
        if seat.witness.seen(held.event) > seat.closes_at:
            # It can never count. It is kept so that it keeps its `seen` when a relay serves it again.
            if not shelves.put(held, LOST_LATE, NOTHING if crowd.is_short_of_room else LATE_RIVALS):
                shelves.drop(held)
                shelves.sorting.losses.setdefault(LOST_LATE, Loss(leader_order, held.seen))
            continue
        is_paired = held.event.pubkey in paired
        if is_paired and shelves.put(held, "pairs", RIVALS):
            continue
        shelf = LOST_BIDS if held.event.kind == ACCEPT else LOST_REPLIES
        is_idle = is_long_closed and seat.witness.seen(held.event) >= seat.witness.seen(leader)
        if not shelves.put(held, shelf, NOTHING if crowd.is_short_of_room and is_idle else RIVALS):
            shelves.lose(held, shelf, leader_order if bids else (MAX_DATE, ""))
            if is_paired:  # `since` vouches that no dropped event had its other half among those kept.
                shelves.sorting.losses[shelf] = replace(shelves.sorting.losses[shelf], since=0)
            if shelf == LOST_BIDS and seat.witness.time(held.event) != held.event.created_at:
                # Back without its `seen`, it would count by its date (W1), just as a late one would.
                shelves.sorting.losses.setdefault(LOST_LATE, Loss(leader_order, held.seen))


def _signers_of_both(seat: SecondSeat, evidence: Evidence) -> set[str]:
    """The keys with both a bid and a reply, which together close the seat (W2)."""
    in_time = [event for event in evidence.events if seat.witness.seen(event) <= seat.closes_at]
    bidders = {event.pubkey for event in in_time if seat.is_bid(event)}
    return bidders.intersection(event.pubkey for event in in_time if seat.is_reply(event))


def _shelve_rulings(shelves: Shelves, rulings: list[Held], crowd: Crowd) -> None:
    """No ruling changes an outcome, but a right one settles the match, and saves us from publishing."""
    verdict = judge(crowd.name, crowd.evidence) if len(rulings) > 1 else None
    grades = verdict.rulings if verdict else []
    right = [ruling.id for ruling in grades if ruling.grade in ("right", "dated-ahead")]
    places = {ruling_id: place for place, ruling_id in enumerate(right)}
    for held in sorted(rulings, key=lambda held: places.get(held.event.id, len(places))):
        is_worth_room = len(rulings) == 1 or places.get(held.event.id) == 0 or not crowd.is_short_of_room
        if not shelves.put(held, "rulings", RULINGS if is_worth_room else NOTHING):
            shelves.drop(held)


def _hole_marks(never: Iterable[Held], players: list[str]) -> set[str]:
    """G8 asks whether a player signed anything for a ply. The earliest dated is enough to show that."""
    marks: dict[int | None, str] = {}
    moves = [held.event for held in never if held.event.kind == MOVE and held.event.pubkey in players]
    for move in sorted(moves, key=lambda move: (move.created_at, move.id)):
        if _is_in_turn(move, players):
            marks.setdefault(ply_of(move), move.id)
    return set(marks.values())
