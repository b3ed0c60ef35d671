"""Setting the name under which a key is shown."""

import time

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr.profile import changed_profile, current_profile
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool, describe_failures, failures_in
from arbiter.text import portable
from engine.events import Event
from engine.profiles import MAX_NAME_LENGTH, PROFILE


async def publish_name(signer: Key, name: str, relays: list[str]) -> tuple[Event, dict[str, str]]:
    """The new profile, which keeps the old one's other fields, and why any relay did not take it."""
    name = portable(name).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ArbiterError(f"a name must have 1 to {MAX_NAME_LENGTH} characters")
    async with RelayPool(relays, signer) as pool:
        events, failures = await pool.read([{"kinds": [PROFILE], "authors": [signer.pubkey]}])
        if failures:
            raise ArbiterError(
                "nothing was changed, as a relay that could not be read may hold profile fields that would "
                f"be lost: try again, or leave that relay out ({describe_failures(failures)})"
            )
        async with KeyFolder(state_home(), signer.pubkey, SPACING_S).turn_to_publish():
            draft = changed_profile(current_profile(signer.pubkey, events), {"name": name}, int(time.time()))
            profile = signer.sign(PROFILE, draft.tags, draft.content, draft.created_at)
            receipts = await pool.publish_or_raise(profile)
    return profile, failures_in(receipts)
