"""Players' names, from their kind 0 profiles. They are shown, and never judged."""

import unicodedata
from collections.abc import Iterable, Sequence

from engine import jsontext
from engine.events import Event, Filter
from engine.game import Filing, TopicType
from engine.selection import Crowd, Selection, abridged

PROFILE = 0
MAX_NAME_LENGTH = 48


def profile_topic(pubkey: str) -> str:
    return f"profile/{pubkey}"


def filings(event: Event) -> list[Filing]:
    return [Filing(profile_topic(event.pubkey))] if event.kind == PROFILE else []


def name_in(profiles: Iterable[Event]) -> str | None:
    """The name in the newest of one key's profiles. It is the user's text: escape it where it is shown."""
    newest = min(profiles, key=_newest_first, default=None)
    return next(iter(names_by_field(newest).values()), None) if newest else None


def names_by_field(profile: Event) -> dict[str, str]:
    """The one that is shown comes first."""
    content = jsontext.loads_object(profile.content) or {}
    names = ((field, content.get(field)) for field in ("display_name", "name"))
    return {
        field: name.strip()[:MAX_NAME_LENGTH]
        for field, name in names
        if isinstance(name, str) and name.strip()
    }


def searchable(name: str | None) -> str:
    """A name as a search compares it: in lower case, with single spaces, and without accents."""
    letters = filter(_is_compared, unicodedata.normalize("NFKD", name or "").casefold())
    return " ".join("".join(letters).split())[:MAX_NAME_LENGTH]


def _is_compared(letter: str) -> bool:
    """A name is shown with U+FFFD for what cannot be printed, and must compare the same either way."""
    is_shown = letter.isprintable() or letter in "\t\r\n"
    return is_shown and letter != "\ufffd" and not unicodedata.combining(letter)


def _searchable_names(profile: Event) -> dict[str, str]:
    return {field: searchable(name) for field, name in names_by_field(profile).items()}


def _newest_first(profile: Event) -> tuple[int, str]:
    """Of two from one second, the lower id stands (NIP-01)."""
    return -profile.created_at, profile.id


def _filters(pubkeys: Sequence[str]) -> list[Filter]:
    return [{"kinds": [PROFILE], "authors": list(pubkeys)}]


def _select_newest(crowd: Crowd) -> Selection:
    return Selection([min(crowd.by_signer([PROFILE]), key=lambda held: _newest_first(held.event))])


def _abridge(profile: Event) -> Event:
    return abridged(profile, jsontext.dumps(names_by_field(profile)))


TOPIC_TYPES = {
    "profile": TopicType(
        _filters, broadcast=False, select=_select_newest, abridge=_abridge, names_in=_searchable_names
    )
}
