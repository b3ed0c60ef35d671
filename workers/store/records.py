"""How an event is written in the log, and read back.

A *padded* event is far larger than what a judge reads of it. It stands in the log *abridged*, with no
signature, and its original is kept apart. So padding costs a judge nothing, and is shed first.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from engine import games, jsontext
from engine.events import Event
from engine.selection import Held
from workers.store.database import AnyRow
from workers.store.schema import events

_MAX_PLAIN_BYTES, _MAX_PLAIN_TAGS = 1000, 16  # Short tags take far more memory than text does.
_LEAST_PADDING_BYTES = 512
_SIGNER_BYTES = 8  # Nobody can find a key that starts as a given one does, so far.

COLUMNS = events.c["id", "pubkey", "created_at", "kind", "sig", "seen", "arrived", "body"]


class Encoded(NamedTuple):
    row: dict[str, Any]
    """For `events`, less its number."""
    original: dict[str, Any] | None
    """For `originals`."""


def encode(held: Held, topics: Sequence[str]) -> Encoded:
    event, original = held.event, None
    body, sig = _body(event), bytes.fromhex(event.sig)
    brief = None if held.is_abridged else _abridged(event, body, topics)
    if brief:
        original = {"size": len(body), "sig": sig, "body": body}
        body, sig = _body(brief), b""
    row = {
        "id": bytes.fromhex(event.id),
        "pubkey": bytes.fromhex(event.pubkey),
        "created_at": event.created_at,
        "kind": event.kind,
        "seen": held.seen,
        "arrived": held.arrived,
        "sig": sig,
        "body": body,
    }
    return Encoded(row, original)


def _abridged(event: Event, body: str, topics: Sequence[str]) -> Event | None:
    if len(body) <= _MAX_PLAIN_BYTES and len(event.tags) <= _MAX_PLAIN_TAGS:
        return None
    abridge = next(filter(None, (games.topic_type(topic).abridge for topic in topics)), None)
    brief = abridge(event) if abridge else None
    is_only_long = (
        brief
        and brief.content == event.content
        and len(event.tags) <= _MAX_PLAIN_TAGS
        and len(body) - len(_body(brief)) < _LEAST_PADDING_BYTES
    )
    return None if is_only_long else brief


def _body(event: Event) -> str:
    return jsontext.dumps_plain([event.tags, event.content])


def decode(rows: Sequence[AnyRow | tuple[Any, ...]]) -> list[Held]:
    """Rows that begin with `COLUMNS`."""
    bodies = jsontext.loads(f"[{','.join([row[7] for row in rows])}]")  # Much quicker than one call for each.
    return [
        Held(Event(row[0].hex(), row[1].hex(), row[2], row[3], tags, content, row[4].hex()), row[5], row[6])
        for row, (tags, content) in zip(rows, bodies, strict=True)
    ]


def signer_of(pubkey: str) -> bytes:
    """As `filings` has it."""
    return bytes.fromhex(pubkey[: 2 * _SIGNER_BYTES])


def name_topic(held: Held, topic: str) -> None:
    """An abridged event may have named hundreds of games, and keeps only the first few."""
    game_id = topic.rpartition("/")[2]
    is_missing = held.is_abridged and game_id != held.event.id and ["g", game_id] not in held.event.tags
    if is_missing and games.topic_type(topic).broadcast:
        held.event.tags.append(["g", game_id])
