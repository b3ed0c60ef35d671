"""Players' names, from their kind 0 profiles. They are shown, and never judged."""

import unicodedata
from collections.abc import Iterable, Sequence

from engine import jsontext
from engine.admission import Crowd, Sorting, abridged
from engine.events import Event, Filter
from engine.game import Filing, TopicType

PROFILE = 0
MAX_NAME_LENGTH = 48


def profile_topic(pubkey: str) -> str:
    return f"profile/{pubkey}"


def filings(event: Event) -> list[Filing]:
    return [Filing(profile_topic(event.pubkey))] if event.kind == PROFILE else []


def name_in(profiles: Iterable[Event]) -> str | None:
    """The name in the newest of one key's profiles. It is the user's text: escape it where it is shown."""
    newest = _newest(profiles)
    content = (newest and jsontext.loads_object(newest.content)) or {}
    names = (content.get(field) for field in ("display_name", "name"))
    return next(
        (name.strip()[:MAX_NAME_LENGTH] for name in names if isinstance(name, str) and name.strip()), None
    )


def searchable(name: str | None) -> str:
    """A name as a search compares it: in lower case, with single spaces, and without accents."""
    letters = filter(_is_compared, unicodedata.normalize("NFKD", name or "").casefold())
    return " ".join("".join(letters).split())[:MAX_NAME_LENGTH]


def _is_compared(letter: str) -> bool:
    """A name is shown with U+FFFD for what cannot be printed, and must compare the same either way."""
    is_shown = letter.isprintable() or letter in "\t\r\n"
    return is_shown and letter != "\ufffd" and not unicodedata.combining(letter)


def _searchable_name(profile: Event) -> str:
    return searchable(name_in([profile]))


def _newest(profiles: Iterable[Event]) -> Event | None:
    """Of two from one second, the lower id stands (NIP-01)."""
    return min(profiles, key=lambda event: (-event.created_at, event.id), default=None)


def _filters(pubkeys: Sequence[str]) -> list[Filter]:
    return [{"kinds": [PROFILE], "authors": list(pubkeys)}]


def _keep_newest(crowd: Crowd) -> Sorting:
    newest = _newest(crowd.evidence.events)
    return Sorting(dropped=[event.id for event in crowd.evidence.events if event is not newest])


def _abridge(profile: Event) -> Event:
    return abridged(profile, jsontext.dumps({"name": name_in([profile])}))


TOPIC_TYPES = {
    "profile": TopicType(
        _filters, broadcast=False, sort=_keep_newest, abridge=_abridge, name_in=_searchable_name
    )
}
