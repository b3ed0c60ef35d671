"""Changing some fields of a key's profile (kind 0).

Relays keep one profile for each key, and a new one replaces it whole. So a change must carry every
other field of the current profile, and be dated after it.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from arbiter.text import portable
from engine import jsontext
from engine.events import Event
from engine.profiles import PROFILE


class ProfileDraft(NamedTuple):
    """What to sign."""

    tags: list[list[str]]
    content: str
    created_at: int


def current_profile(pubkey: str, events: Iterable[Event]) -> Event | None:
    """The key's newest profile. Of two from one second, the one with the lower id counts (NIP-01)."""
    profiles = (event for event in events if event.kind == PROFILE and event.pubkey == pubkey)
    return min(profiles, key=lambda event: (-event.created_at, event.id), default=None)


def changed_profile(current: Event | None, changes: Mapping[str, object], now: int) -> ProfileDraft:
    """`current` with these fields set. It must come from a read of every relay, or fields may be lost.

    A new `name` also replaces a `display_name`, which would otherwise be shown instead of it.
    """
    fields = (current and jsontext.loads_object(current.content)) or {}
    if "name" in changes and fields.get("display_name"):
        fields["display_name"] = changes["name"]
    fields.update(changes)
    for field in ("name", "display_name"):
        if isinstance(fields.get(field), str):
            fields[field] = portable(fields[field])
    if current is None:
        return ProfileDraft([], jsontext.dumps(fields), now)
    # Proof of work belongs to one id, so its tag is the only one that is not carried over.
    tags = [[portable(str(value)) for value in tag] for tag in current.tags if tag[:1] != ["nonce"]]
    return ProfileDraft(tags, jsontext.dumps(fields), max(now, current.created_at + 1))
