"""How each relay treats what we publish, for the operator to see and for the next publisher to remember."""

from typing import Annotated

import msgspec

from engine import jsontext
from engine.jsontext import means
from workers.store.store import Store

_SUBJECT = "relay answers"


class RelayAnswers(msgspec.Struct):
    """What one relay has done with our rulings."""

    refusal: Annotated[str | None, means("The relay's own words when it last refused a ruling.")] = None
    refused_at: Annotated[
        float | None, means("When it last refused a ruling. Null if it has refused none.")
    ] = None
    is_refusing: Annotated[bool, means("It has taken no ruling since that refusal.")] = False
    swallows: Annotated[
        bool, means("It answered `OK true` for the last ruling that we asked it for, and did not have it.")
    ] = False
    work_bits: Annotated[
        int, means("The NIP-13 work that it last demanded, which may be more than we will mine.")
    ] = 0
    work_demanded_at: Annotated[float, means("When it last demanded work, or 0 if it has not.")] = 0


def by_relay(store: Store) -> dict[str, RelayAnswers]:
    """By URL. A relay that has never given trouble may be missing."""
    return store.notes(_SUBJECT, RelayAnswers)


def save(store: Store, url: str, answers: RelayAnswers) -> None:
    store.set_note(_SUBJECT, url, jsontext.dumps(answers))
