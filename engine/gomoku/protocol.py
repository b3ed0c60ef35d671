"""Gomoku's events: their kinds, and how their tags and content are read."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from engine import jsontext
from engine.bounds import shortened
from engine.events import DELETION, Event, Filter
from engine.evidence import DAY_S

CHALLENGE, ACCEPT, MOVE, RESULT, DISPUTE, RULING = 4420, 4421, 4422, 4424, 4425, 4426
MATCH_KINDS = (ACCEPT, MOVE, RESULT, DISPUTE, RULING)
HASHTAG = "agentcommons-games"
RESIGN = "resign"
MOVE_TIME_S = DAY_S
HEX_LENGTH = 64  # Of a pubkey or a hash.

SIZE = 15
POINTS = [f"{column}{row}" for row in range(1, SIZE + 1) for column in "abcdefghijklmno"]
"""Names by number: point n is in column n % 15 and row n // 15."""
POINT_NUMBERS = {name: number for number, name in enumerate(POINTS)}
MAX_PLIES = len(POINTS)

Result = Literal["first", "second", "draw"]
SIDES: tuple[Result, Result] = ("first", "second")

_MAX_IDS_A_FILTER = 250
_PLAIN_PLIES = {str(ply): ply for ply in range(1, MAX_PLIES + 1)}
_PLY = re.compile(r"[0-9]{1,9}")
# What JavaScript's trim() removes. Python's strip() differs on U+FEFF, U+0085 and U+001C to U+001F.
_SPACES = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)


class Statement(NamedTuple):
    """The part of a result or ruling that is compared (G10)."""

    result: Result
    plies: int
    final_hash: str


def is_challenge(event: Event) -> bool:
    """G1: other games share the kind."""
    return event.kind == CHALLENGE and (jsontext.loads_object(event.content) or {}).get("game") == "gomoku"


def asks_for_no_rating(challenge: Event) -> bool:
    """F3."""
    return (jsontext.loads_object(challenge.content) or {}).get("rated") is False


def invitee(challenge: Event) -> str | None:
    """A `p` tag that is no pubkey invites nobody who can accept, and one that is cut is still no pubkey."""
    named = challenge.tag("p")
    return shortened(named.lower(), HEX_LENGTH) if named else None


def ply_of(move: Event) -> int | None:
    tag = move.tag("ply")
    if tag in _PLAIN_PLIES:
        return _PLAIN_PLIES[tag]
    if tag is None or not _PLY.fullmatch(tag):
        return None
    ply = int(tag)
    return ply if 1 <= ply <= MAX_PLIES else None


def move_text(move: Event) -> str:
    """A point's name, `resign`, or something malformed."""
    return move.content.strip(_SPACES).lower()


def deletion_filters(players: Collection[str], events: Iterable[Event]) -> list[Filter]:
    """What finds the kind 5 events that can matter: those of a player with two moves for one ply (W5)."""
    by_ply = defaultdict(list)
    for event in events:
        if event.kind == MOVE and event.pubkey in players and ply_of(event):
            by_ply[event.pubkey, ply_of(event)].append(event.id)
    filters = []
    for player in players:
        versions = (ids for (signer, _), ids in by_ply.items() if signer == player and len(ids) > 1)
        ids = sorted(event_id for each in versions for event_id in each)
        if ids:
            by_id = {"#e": ids} if len(ids) <= _MAX_IDS_A_FILTER else {}
            filters.append({"kinds": [DELETION], "authors": [player], **by_id})
    return filters


def final_hash(moves: Sequence[str]) -> str:
    """G9."""
    return hashlib.sha256(f"gomoku:{','.join(moves)}".encode()).hexdigest()


def statement_of(event: Event) -> Statement | None:
    content = jsontext.loads_object(event.content) or {}
    result, plies, digest = content.get("result"), content.get("plies"), content.get("final_hash")
    if isinstance(plies, float) and plies.is_integer():  # JSON has one kind of number: 9.0 is 9.
        plies = int(plies)
    if result in ("first", "second", "draw") and type(plies) is int and isinstance(digest, str):
        return Statement(result, plies, digest)
    return None


def claims_timeout(event: Event) -> bool:
    """G7: any dispute serves as a claim."""
    if event.kind == RESULT:
        return (jsontext.loads_object(event.content) or {}).get("reason") == "timeout"
    return event.kind == DISPUTE
