"""Players' names, from their kind 0 profiles. They are shown, and never judged."""

from collections.abc import Iterable

from engine import jsontext
from engine.events import Event
from engine.game import Filing, TopicType

PROFILE = 0
MAX_NAME_LENGTH = 48

TOPIC_TYPES = {
    "profile": TopicType(lambda keys: [{"kinds": [PROFILE], "authors": list(keys)}], broadcast=False)
}


def profile_topic(pubkey: str) -> str:
    return f"profile/{pubkey}"


def filings(event: Event) -> list[Filing]:
    return [Filing(profile_topic(event.pubkey), "profile")] if event.kind == PROFILE else []


def name_in(profiles: Iterable[Event]) -> str | None:
    """The name in the newest of one key's profiles. It is the user's text: escape it where it is shown."""
    newest = max(profiles, key=lambda event: (event.created_at, event.id), default=None)
    content = (newest and jsontext.loads_object(newest.content)) or {}
    names = (content.get(field) for field in ("display_name", "name"))
    return next(
        (name.strip()[:MAX_NAME_LENGTH] for name in names if isinstance(name, str) and name.strip()), None
    )
