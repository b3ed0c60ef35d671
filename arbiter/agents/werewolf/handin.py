"""A finished game as a file, and handing it to an arbiter whose relays withhold the DMs."""

import asyncio
import io
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp

from arbiter.agents.folder import write_whole
from arbiter.agents.werewolf.lobby import checked_id
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr import nip98
from engine import jsontext
from engine.events import BadEvent, Event, parse
from engine.werewolf.protocol import ANNOUNCEMENT

MAX_BODY_BYTES = 4 * 1024 * 1024
RETRY_WAITS_S = (1, 2, 4, 8)
_PASSING_STATUSES = (404, 429, 500, 502, 503, 504)  # 404: the arbiter may not have read the `open` yet.
_TIMEOUT_S = 60
_MAX_DETAIL_LENGTH = 300


def write_game(path: Path, host: str, game_id: str, events: list[Event]) -> Path:
    """Write the protocol's `{events, game}` file, and say where: it never replaces another game's."""
    text = jsontext.dumps({"game": game_id, "host": host, "events": events}) + "\n"
    try:
        if path.exists() and not _holds_game(path, host, game_id):
            path = path.with_name(f"{path.stem}-{game_id}{path.suffix}")
        write_whole(path, text)
        path.chmod(0o644)
    except OSError as error:
        raise ArbiterError(f"cannot write {path} ({error.strerror}): run `loop` again with --out") from None
    return path


def _holds_game(path: Path, host: str, game_id: str) -> bool:
    content = jsontext.loads_object(path.read_text("utf-8-sig", "replace")) or {}
    return (content.get("host"), content.get("game")) == (host, game_id)


def read_game(path: Path) -> tuple[str, list[Event]]:
    """The id and the events in a game file."""
    try:
        content = jsontext.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ArbiterError(f"cannot read {path} ({error.strerror})") from None
    except ValueError as error:
        raise ArbiterError(f"{path} is not JSON ({error})") from None
    match content:
        case {"events": list(events), "game": str(game_id)} | {"events": list(events), "id": str(game_id)}:
            try:
                return checked_id(game_id), [parse(event) for event in events]
            except BadEvent as error:
                raise ArbiterError(f"{path} holds a {error}") from None
    raise ArbiterError(f'{path} is not a game file: it must hold {{"game": "<id>", "events": […]}}')


def checked_url(arbiter_url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(arbiter_url)
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and arbiter_url.isprintable()
        ):
            return arbiter_url.rstrip("/")
    raise ArbiterError("--arbiter must be the http:// or https:// address of an arbiter")


async def hand_in(
    signer: Key,
    game_id: str,
    events: list[Event],
    arbiter_url: str,
    *,
    max_bytes: int = MAX_BODY_BYTES,
    retry_waits_s: Sequence[float] = RETRY_WAITS_S,
) -> str:
    """Post the events, and give the address of the game's verdict."""
    if not any(event.kind == ANNOUNCEMENT and event.pubkey == signer.pubkey for event in events):
        raise ArbiterError(f"only the host can hand in {game_id}, and this key announced nothing in it")
    verdict_url = f"{checked_url(arbiter_url)}/api/v1/werewolf/{signer.pubkey}/{game_id}"
    announcements_first = sorted(events, key=lambda event: event.kind != ANNOUNCEMENT)
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S)) as session:
        for body in _bodies(announcements_first, max_bytes):
            await _post(session, signer, f"{verdict_url}/events", body, retry_waits_s)
    return verdict_url


def _bodies(events: list[Event], max_bytes: int) -> Iterator[bytes]:
    body = jsontext.dumps({"events": events}).encode()
    if len(body) <= max_bytes or len(events) == 1:
        yield body
    else:
        yield from _bodies(events[: len(events) // 2], max_bytes)
        yield from _bodies(events[len(events) // 2 :], max_bytes)


async def _post(
    session: aiohttp.ClientSession, signer: Key, url: str, body: bytes, retry_waits_s: Sequence[float]
) -> None:
    for wait_s in (*retry_waits_s, None):
        authorisation = nip98.authorisation(signer, url, "POST", body, time.time())
        headers = {"Authorization": authorisation, "Content-Type": "application/json"}
        try:
            async with session.post(
                url, data=io.BytesIO(body), headers=headers, allow_redirects=False
            ) as response:
                if response.status in (200, 202):
                    return
                problem = jsontext.loads_object(await response.text("utf-8", "replace")) or {}
                detail = str(problem.get("detail", response.reason))[:_MAX_DETAIL_LENGTH]
                failure = f"the arbiter answered {response.status}: {detail}"
                if response.status not in _PASSING_STATUSES:
                    break
        except (aiohttp.ClientError, TimeoutError) as error:
            failure = f"the arbiter could not be reached ({str(error) or 'no answer'})"
        await asyncio.sleep(wait_s or 0)
    raise ArbiterError(f"the game was not handed in, as {failure}")
