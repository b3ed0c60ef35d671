"""What an export holds beside its events, and which versions of the format we read."""

from typing import Annotated, Any

import msgspec

from arbiter.errors import ArbiterError
from engine.events import MAX_DATE, Event
from engine.ratings.proven import MAX_RATING

EXPORT_VERSION = 1

_Pubkey = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
HiddenPubkeys = dict[_Pubkey, Annotated[int, msgspec.Meta(ge=0, le=MAX_DATE)]]
"""The keys that the operator has hidden, each with the time at which it was."""


class Export(msgspec.Struct):
    """What an export holds beside its events and terms."""

    pubkey: str | None = None
    former_pubkeys: list[str] = []
    source: str | None = None
    anchors: dict[_Pubkey, Annotated[int, msgspec.Meta(ge=0, le=MAX_RATING)]] = {}
    """The keys with fixed ratings, on which the proven ratings rest (F6)."""
    store_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")] | None = None
    signed_rulings: list[Any] = []
    abridged: list[Event] = []
    """They have no signature, so only the arbiter that wrote them believes them."""
    losses: dict[str, dict[str, Any]] = {}
    """By topic, what a player's flood may have cost us. A name ends with its signer's key, if it has one."""


def check_export_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise ArbiterError(
            "this export is damaged: `arbiter_export` must be a number such as 1, without quotes"
        )
    if version != EXPORT_VERSION:
        raise ArbiterError(f"this export has format {version}, not {EXPORT_VERSION}: upgrade commons-arbiter")
