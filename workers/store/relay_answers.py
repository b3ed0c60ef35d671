"""How each relay treats what we publish, for the operator to see and for the next publisher to remember."""

import msgspec

from engine import jsontext
from workers.store.store import Store

_SUBJECT = "relay answers"


class RelayAnswers(msgspec.Struct):
    """What one relay has done with our rulings."""

    refusal: str | None = None
    """The relay's own words when it last refused a ruling."""
    refused_at: float | None = None
    """When it last refused a ruling. Null if it has refused none."""
    is_refusing: bool = False
    """It has taken no ruling since that refusal."""
    swallows: bool = False
    """It answered `OK true` for the last ruling that we asked it for, and did not have it."""
    work_bits: int = 0
    """The NIP-13 work that it last demanded, which may be more than we will mine."""
    work_demanded_at: float = 0
    """When it last demanded work, or 0 if it has not."""


def by_relay(store: Store) -> dict[str, RelayAnswers]:
    """By URL. A relay that has never given trouble may be missing."""
    return {url: jsontext.loads_as(text, RelayAnswers) for url, text in store.notes(_SUBJECT).items()}


def save(store: Store, url: str, answers: RelayAnswers) -> None:
    store.set_note(_SUBJECT, url, jsontext.dumps(answers))
