"""How often to publish, and what to make of a relay's refusal."""

from arbiter.relay.connection import Receipt

SPACING_S = 3.0
"""The protocol's least time between two publishes on one relay."""

# The same bytes will get the same answer, and relays ban clients that keep retrying.
_PERMANENT = {"blocked", "invalid", "mute", "pow", "restricted"}


def was_taken(receipt: Receipt) -> bool:
    return receipt.accepted or receipt.prefix == "duplicate"


def is_permanent(receipt: Receipt) -> bool:
    return receipt.prefix in _PERMANENT


def backoff_s(failures: int, first_s: float, most_s: float) -> float:
    """The wait after this many failures in a row."""
    return float(min(first_s * 2 ** min(failures - 1, 30), most_s))
