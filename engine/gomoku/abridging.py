"""A padded event, cut down to what the judge reads. A verdict is the same with either."""

import hashlib

from engine import jsontext
from engine.events import Event
from engine.gomoku.protocol import (
    CHALLENGE,
    HEX_LENGTH,
    MOVE,
    POINT_NUMBERS,
    RESIGN,
    RESULT,
    RULING,
    asks_for_no_rating,
    claims_timeout,
    move_text,
    ply_of,
)
from engine.selection import abridged

# As JSON. Longer than any event that is stored whole, so two equal hashes are both cut or both kept.
_LONGEST_TEXT = 1024


def abridge(event: Event) -> Event:
    if event.kind == CHALLENGE:
        invited = event.tag("p") or ""
        content = '{"game":"gomoku","rated":false}' if asks_for_no_rating(event) else '{"game":"gomoku"}'
        return abridged(event, content, [("p", invited[:100])])
    if event.kind == MOVE:
        ply = ply_of(event)
        tags = [("ply", str(ply) if ply else None), ("expiration", (event.tag("expiration") or "")[:20])]
        return abridged(event, _move_content(event), tags)
    if event.kind in (RESULT, RULING):
        return abridged(event, _statement_content(event))
    return abridged(event, "")


def _move_content(move: Event) -> str:
    text = move_text(move)
    if text != RESIGN and text not in POINT_NUMBERS:
        return ""
    # The verdict notes a move that had to be trimmed.
    return text if text == move.content else f"{text} "


def _statement_content(event: Event) -> str:
    said = jsontext.loads_object(event.content) or {}
    content: dict[str, object] = {"reason": "timeout"} if claims_timeout(event) else {}
    result, plies, digest = said.get("result"), said.get("plies"), said.get("final_hash")
    if result in ("first", "second", "draw") and _is_whole_number(plies) and isinstance(digest, str):
        content |= {"result": result, "plies": plies, "final_hash": _comparable(digest)}
    return jsontext.dumps(content)


def _is_whole_number(value: object) -> bool:
    return type(value) is int or (isinstance(value, float) and value.is_integer())


def _comparable(text: str) -> str:
    """A cut text starts with what a verdict shows, and is padded so that it equals no text that is kept."""
    if len(jsontext.dumps(text)) <= _LONGEST_TEXT:
        return text
    cut = text[:HEX_LENGTH] + hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
    return cut + "." * (_LONGEST_TEXT + 1 - len(jsontext.dumps(cut)))
