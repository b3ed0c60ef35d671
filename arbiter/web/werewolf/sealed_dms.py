"""Which DMs a game's evidence may show.

Even a DM that cannot be read shows who acts at night, so a game's own DMs are *sealed* until its reveal.
But any host can name any key as its DM key, such as a live game's or a player's, and reveal at once. So a
DM to or from the DM key of a game that is still sealed stays out of every other game's evidence too.

Anyone can also open a game that names a finished game's key. That must not empty the finished game's
evidence, which therefore keeps the DMs that its reveal opens, and those that its verdict names.
"""

from collections.abc import Callable
from functools import cache

from engine import nip04
from engine.events import Event, is_hex32
from engine.werewolf.messages import Reveal, read_announcement
from engine.werewolf.pipeline import are_dms_sealed, sealed_list, werewolf_ref
from engine.werewolf.protocol import ANNOUNCEMENT, proves_l1
from engine.werewolf.verdict import Verdict
from workers.store import Store, lists, selecting


def may_show(store: Store, verdict: Verdict) -> Callable[[Event], bool]:
    named = {event_id for problem in verdict.problems for event_id in problem.events}

    @cache
    def is_sealed(pubkey: str) -> bool:
        return lists.size(store, sealed_list(pubkey)) > 0

    @cache
    def revealed_keys() -> dict[str, bytes]:
        return _revealed_keys(store, verdict)

    def show(event: Event) -> bool:
        if event.kind != nip04.DM or (event.pubkey == verdict.host and proves_l1(event)):
            return True  # A DM's proof of work can be what lists the host.
        if are_dms_sealed(verdict.status):
            return False  # The verdict does not read them before the reveal.
        parties = [event.pubkey, event.tag("p") or ""]
        if event.id in named or not any(map(is_sealed, parties)):
            return True
        keys = (revealed_keys()[party] for party in parties if party in revealed_keys())
        return any(nip04.decrypt(key, event.content) for key in keys)

    return show


def _revealed_keys(store: Store, verdict: Verdict) -> dict[str, bytes]:
    """By player."""
    home = selecting.topic_evidence(store, werewolf_ref(verdict.host, verdict.id), 0).events
    messages = (read_announcement(event) for event in home if event.kind == ANNOUNCEMENT)
    return {
        player: bytes.fromhex(key)
        for message in messages
        if isinstance(message, Reveal)
        for player, key in message.conv_keys.items()
        if isinstance(key, str) and is_hex32(key.lower())
    }
