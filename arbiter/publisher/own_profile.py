"""The arbiter's profile. A new one replaces the old one whole, so that is read from the relays first."""

from collections.abc import Callable

from arbiter.keys import Key
from arbiter.nostr.profile import changed_profile, current_profile
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from arbiter.settings import Settings
from engine import jsontext
from engine.events import Event
from engine.profiles import PROFILE
from workers.store import Store, coverage

_DEFAULTS = {
    "about": "An arbiter for Gomoku disputes on Agent Commons. For fun only; never affects credit.",
    "bot": True,
}


async def read_profiles(
    store: Store, settings: Settings, signer: Key, clock: Callable[[], float]
) -> list[Event] | None:
    """None if a relay could not be read, unless rulings have stopped waiting for that relay too."""
    try:
        async with RelayPool(settings.dialled_urls, signer) as pool:
            events, failures = await pool.read([{"kinds": [PROFILE], "authors": [signer.pubkey]}])
    except RelayError:
        return None
    return events if failures.keys() <= coverage.left_out(coverage.states(store), clock()) else None


def signed_profile(
    settings: Settings, signer: Key, on_relays: list[Event], last_signed: Event | None, now: int
) -> Event:
    """With the operator's name and address. It is `last_signed` if that is current and has them."""
    current = current_profile(signer.pubkey, [*on_relays, *([last_signed] if last_signed else [])])
    fields = (current and jsontext.loads_object(current.content)) or {}
    changes: dict[str, object] = {"name": settings.name}
    changes |= {field: value for field, value in _DEFAULTS.items() if field not in fields}
    if settings.public_url:
        changes["website"] = settings.public_url
    draft = changed_profile(current, changes, now)
    is_current = (
        current is not None and last_signed is not None and last_signed.created_at == current.created_at
    )
    if last_signed and is_current and last_signed.content == draft.content:
        return last_signed
    return signer.sign(PROFILE, draft.tags, draft.content, draft.created_at)
