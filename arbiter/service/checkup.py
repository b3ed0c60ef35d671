"""The checks of `arbiter doctor`. They read and never write, to a relay or to the store."""

import asyncio
import stat
import statistics
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Literal, NamedTuple

import aiohttp

from arbiter.agents.werewolf.dms import why_withheld
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr import nip19
from arbiter.relay.connection import connect
from arbiter.relay.socket import RelayError
from arbiter.relay.urls import is_loopback
from arbiter.service import private_redis, record, startup
from arbiter.settings import Settings
from engine import jsontext
from engine.games import BROADCAST_KINDS
from engine.relay_urls import public_name
from workers import claims
from workers.bus import Bus, BusLost
from workers.store import Store, copying, room

CLOCK_WARNING_S, CLOCK_FAILURE_S = 5, 60
_HTTP_TIMEOUT_S = 5
_MAX_DOCUMENT_BYTES = 65_536


class CheckResult(NamedTuple):
    level: Literal["ok", "warning", "failed"]
    subject: str
    text: str


def check_key(path: Path, is_default: bool) -> tuple[CheckResult, str | None]:
    if is_default and not path.exists():
        return CheckResult(
            "warning", "key", f"there is no {path}: `arbiter serve` makes one for a new store"
        ), None
    try:
        pubkey = Key.load(path).pubkey
    except ArbiterError as error:
        return CheckResult("failed", "key", str(error)), None
    if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        return CheckResult("warning", "key", f"others can read it: run `chmod 600 {path}`"), pubkey
    return CheckResult("ok", "key", nip19.npub(pubkey)), pubkey


def check_database(settings: Settings, sk_file: Path, pubkey: str | None) -> CheckResult:
    try:
        with startup.store_errors():
            url = record.find_database(settings)
            with Store(url) as store:
                if record.exists(url):
                    return _check_store(store, sk_file, pubkey)
                with suppress(BusLost):  # Redis has a check of its own.
                    if record.has_old_store(settings):
                        text = f"`arbiter serve` will convert an earlier release's store to {store.name}"
                        return CheckResult("ok", "database", text)
                return CheckResult("ok", "database", f"`arbiter serve` will set up {store.name}")
    except ArbiterError as error:
        return CheckResult("failed", "database", str(error))


def _check_store(store: Store, sk_file: Path, pubkey: str | None) -> CheckResult:
    store.check_writable()
    owner = store.meta("pubkey")
    if not copying.is_intact(store):
        raise ArbiterError(f"{store.name} is damaged: restore a backup")
    if owner and not sk_file.exists():
        raise ArbiterError(startup.missing_key_advice(owner, sk_file))
    if owner and pubkey not in (None, owner):
        raise ArbiterError(f"this store belongs to another key, {owner}: check --sk-file")
    if room.usage(store).is_full:
        raise ArbiterError(f"{store.name} is full: raise --max-store, free some disk or run `arbiter prune`")
    return CheckResult("ok", "database", f"{store.name} is whole, and takes writes")


def check_redis(settings: Settings) -> tuple[CheckResult, dict[str, float]]:
    """Also gives how far our clock is ahead of a given Redis's."""
    try:
        if not settings.redis:
            return CheckResult("ok", "Redis", f"{private_redis.find_server()} will be started privately"), {}
        with startup.store_errors(), Bus(settings.redis) as bus:
            bus.check_usable()
            claim, url = claims.claim_on(bus), record.find_database(settings)
            if claim and not record.exists(url):
                raise claims.serves_another(claim)
            if claim:
                with Store(url) as store:
                    claims.check_claim(store, claim)
            return CheckResult("ok", "Redis", "it takes writes"), {"Redis": time.time() - bus.clock()}
    except ArbiterError as error:
        return CheckResult("failed", "Redis", str(error)), {}


async def check_relay(dialled_url: str, most_work_bits: int) -> tuple[CheckResult, dict[str, float]]:
    """Also gives how far our clock is ahead of the relay's, if it says."""
    url, began_at = public_name(dialled_url), time.monotonic()
    try:
        async with connect(dialled_url) as connection:
            await connection.query({"kinds": BROADCAST_KINDS, "#g": ["commons-arbiter doctor"], "limit": 1})
        answered = f"answered a read in {(time.monotonic() - began_at) * 1000:.0f} ms"
    except RelayError as error:
        return CheckResult("failed", url, str(error)), {}
    (limits, offset_s), dm_warning = await asyncio.gather(_information(dialled_url), _dm_warning(dialled_url))
    offsets = {} if offset_s is None else {url: offset_s}
    warnings = []
    needed_bits = limits.get("min_pow_difficulty")
    if isinstance(needed_bits, int) and needed_bits > most_work_bits:
        warnings.append(f"asks for more proof of work than we mine: give --max-pow {needed_bits}")
    if limits.get("payment_required") or limits.get("restricted_writes"):
        warnings.append("restricts writing, so it may refuse our rulings")
    if dm_warning:
        warnings.append(dm_warning)
    if warnings:
        return CheckResult("warning", url, f"{answered}, but {'; and '.join(warnings)}"), offsets
    # Many relays, strfry among them, announce no demand for work or payment: only a refusal shows it.
    return CheckResult("ok", url, f"{answered}; publishing was not tried"), offsets


async def _dm_warning(url: str) -> str | None:
    try:
        reason = await why_withheld(url)
    except RelayError as error:
        return f"did not answer a read of DMs, which Werewolf needs ({error})"
    return reason and f"withholds DMs, as {reason}, so Werewolf cannot be played on it alone"


def check_clock(offsets_s: dict[str, float]) -> CheckResult:
    """We are wrong only if the median of the others says so."""
    if not offsets_s:
        return CheckResult("warning", "clock", "no relay or Redis told its time: make sure that NTP is on")
    offset_s = statistics.median(offsets_s.values())
    if abs(offset_s) < CLOCK_WARNING_S:
        return CheckResult("ok", "clock", f"within {CLOCK_WARNING_S} s of {', '.join(offsets_s)}")
    way = "ahead" if offset_s > 0 else "behind"
    text = f"{abs(offset_s):.0f} s {way}, which misdates rulings: turn NTP on"
    return CheckResult("warning" if abs(offset_s) < CLOCK_FAILURE_S else "failed", "clock", text)


async def _information(url: str) -> tuple[dict[str, object], float | None]:
    """The limits in a relay's NIP-11 document, and its Date header. Both are optional."""
    try:
        async with (
            asyncio.timeout(_HTTP_TIMEOUT_S),
            aiohttp.ClientSession(
                headers={"Accept": "application/nostr+json"}, trust_env=not is_loopback(url)
            ) as session,
            session.get(f"http{url.removeprefix('ws')}", allow_redirects=False) as response,
        ):
            date = response.headers.get("Date")
            offset_s = time.time() - parsedate_to_datetime(date).timestamp() if date else None
            text = (await _first_bytes(response.content)).decode(errors="replace")
    except (aiohttp.ClientError, OSError, ValueError):
        return {}, None
    limits = (jsontext.loads_object(text) or {}).get("limitation")
    return limits if isinstance(limits, dict) else {}, offset_s


async def _first_bytes(content: aiohttp.StreamReader) -> bytes:
    try:
        return await content.readexactly(_MAX_DOCUMENT_BYTES)
    except asyncio.IncompleteReadError as shorter:
        return shorter.partial
