"""Sealing DMs, and whether a relay serves them. Without that no role can be dealt and no night played.

strfry takes a DM from anyone, but serves it only after its reader has signed in (NIP-42). Until its
operator sets `serviceUrl`, every sign-in fails. Such a relay is fine for the rest of a game, but a DM
that only it holds is as good as lost. We say that it *withholds* DMs.
"""

import logging
import secrets
from collections.abc import Collection, Mapping, Sequence

from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.relay.connection import Connection, Receipt, Refused, connect, reason_prefix
from arbiter.relay.pool import RelayPool, describe_failures, failures_in
from arbiter.relay.pooled import PooledRelay
from arbiter.relay.silences import Silences
from arbiter.relay.socket import RelayError
from engine import nip04
from engine.events import Event
from engine.nip04 import DM
from engine.relay_urls import public_name

log = logging.getLogger(__name__)

_PADDED_LENGTH = 384  # More than our longest message. JSON ignores the spaces.


def sealed_dm(sender: Key, recipient: str, game_id: str, text: str, date: int) -> Event:
    """Anyone may see a DM's length, which would tell a wolf's role DM from a villager's, so we pad."""
    conversation_key = nip04.conversation_key(sender.secret, recipient)
    content = nip04.encrypt(conversation_key, text.ljust(_PADDED_LENGTH), secrets.token_bytes(nip04.IV_BYTES))
    return sender.sign(DM, [["p", recipient], ["g", game_id]], content, date)


def is_denial(reason: str) -> bool:
    """Whether a relay closed a request because of who asked, and not for a passing cause such as load."""
    return reason_prefix(reason) in ("auth-required", "restricted", "blocked")


async def why_withheld(url: str) -> str | None:
    """The relay's reason for withholding DMs, or None if it serves them. Raises RelayError if it did not say.

    A new key asks for its own DMs, as a game's DM key will. Nothing is published.
    """
    signer = Key.generate()
    async with connect(url, signer) as connection:
        return await _why_withheld_on(connection, signer.pubkey)


async def _why_withheld_on(connection: Connection, pubkey: str) -> str | None:
    try:
        await connection.query({"kinds": [DM], "#p": [pubkey], "limit": 1})
    except Refused as refusal:
        if not is_denial(str(refusal)):
            raise
        return f'it says "{refusal}"'
    return None


async def are_served_to_others(urls: Sequence[str], dm_pubkey: str, events: Sequence[Event]) -> bool:
    """Whether an arbiter can read the DMs among a game's events. A new key asks for them, as it would."""
    wanted = [{"kinds": [DM], "authors": [dm_pubkey]}, {"kinds": [DM], "#p": [dm_pubkey]}]
    try:
        async with RelayPool(urls, Key.generate()) as pool:
            served = {event.id for event in (await pool.read(wanted)).events}
    except RelayError:
        return False
    return all(event.id in served for event in events if event.kind == DM)


class DmAccess:
    """What a host has learnt of its relays. One that has served it DMs is not given up on afterwards."""

    def __init__(self, urls: Sequence[str], silences: Silences | None = None) -> None:
        self._silences = silences
        self._urls = {public_name(url): url for url in urls}
        self.serving: set[str] = set()
        self.withholding: dict[str, str] = {}
        """By URL, the relay's reason."""

    async def require_a_relay(self) -> None:
        """Ask the relays, unless one is known to serve DMs.

        Raises ArbiterError if they all withhold them, and RelayError if one that did not answer may not.
        """
        if self.serving:
            return
        self.withholding.clear()
        signer = Key.generate()

        async def ask(relay: PooledRelay) -> None:
            async with relay.use() as (connection, _):
                reason = await _why_withheld_on(connection, signer.pubkey)
            if reason:  # As a failure, so that a slow relay that serves them is still waited for.
                self.withholding[relay.url] = reason
                raise RelayError(reason)
            self.serving.add(relay.url)

        async with RelayPool(list(self._urls.values()), signer, silences=self._silences) as pool:
            failures = await pool.ask_each(ask)
        unreachable = {url: reason for url, reason in failures.items() if url not in self.withholding}
        if not self.serving:
            reasons = describe_failures(self.withholding | unreachable)
            error_type = RelayError if unreachable else ArbiterError
            raise error_type(f"no relay serves the DMs that roles and nights need; check --relay ({reasons})")
        for url, reason in self.withholding.items():
            log.warning(
                "Warning: %s withholds DMs, as %s. Players need one of the other relays.", url, reason
            )
        for url, reason in unreachable.items():
            log.warning("Warning: %s could not be read: %s", url, reason)

    def worth_waiting_for(self, failures: Mapping[str, str]) -> dict[str, str]:
        """Given the failures of a read of DMs, those of the relays that may yet serve some."""
        for url in self._urls:
            if url not in failures:
                self.serving.add(url)
                self.withholding.pop(url, None)
            elif url not in self.serving and is_denial(failures[url]):
                self.withholding.setdefault(url, failures[url])
        return {url: reason for url, reason in failures.items() if url not in self.withholding}


def require_readable(receipts: Mapping[str, Receipt], withholding: Collection[str]) -> None:
    """Raise RelayError unless the DM was taken by a relay that will serve it."""
    if not any(receipt.accepted and url not in withholding for url, receipt in receipts.items()):
        failures = dict.fromkeys(withholding, "it withholds DMs") | failures_in(dict(receipts))
        raise RelayError(f"no relay that serves DMs took the DM ({describe_failures(failures)})")
