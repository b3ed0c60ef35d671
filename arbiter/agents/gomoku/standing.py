"""What a seeking bot asks an arbiter: who its resident bots are, and where a key stands on its ladder."""

from typing import TypeVar

import aiohttp
import msgspec

from arbiter.errors import ArbiterError
from arbiter.nostr.nip19 import npub
from engine.events import is_hex32
from engine.relay_urls import address

_TIMEOUT_S = 10
_MAX_ANSWER_BYTES = 1024 * 1024

Shape = TypeVar("Shape")


class Standing(msgspec.Struct):
    """A key's row on the Gomoku ladder."""

    rating: int
    games: int
    rank: int | None = None
    proven: int | None = None
    proven_rank: int | None = None


class _Record(msgspec.Struct):
    class Ratings(msgspec.Struct):
        gomoku: Standing | None = None

    ratings: Ratings


class _House(msgspec.Struct):
    class Bot(msgspec.Struct):
        pubkey: str
        rating: int

    items: list[Bot]


class Arbiter:
    def __init__(self, url: str) -> None:
        if not (url.lower().startswith(("http://", "https://")) and url.isprintable()):
            raise ArbiterError("--arbiter must be the http:// or https:// address of an arbiter")
        self._url = url.rstrip("/")

    def page_of(self, pubkey: str) -> str:
        return f"{address(self._url).rstrip('/')}/players/{npub(pubkey)}"

    async def residents(self) -> dict[str, int]:
        """Each one's key, with its rating."""
        house = await self._get("house", _House)
        if house is None:
            raise ArbiterError("what answers at --arbiter is not the API of an arbiter with resident bots")
        return {bot.pubkey: bot.rating for bot in house.items if is_hex32(bot.pubkey)}

    async def standing(self, pubkey: str) -> Standing | None:
        record = await self._get(f"players/{pubkey}", _Record)
        return record.ratings.gomoku if record else None

    async def _get(self, path: str, shape: type[Shape]) -> Shape | None:
        body = b""
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S)) as session,
                session.get(f"{self._url}/api/v1/{path}", allow_redirects=False) as response,
            ):
                while len(body) < _MAX_ANSWER_BYTES and (chunk := await response.content.readany()):
                    body += chunk
            if response.status not in (200, 404):
                raise ArbiterError(f"the arbiter answered {response.status}")
            return msgspec.json.decode(body, type=shape) if response.status == 200 else None
        except (aiohttp.ClientError, TimeoutError) as error:  # Its text may hold the URL's password.
            raise ArbiterError(f"the arbiter could not be reached ({type(error).__name__})") from None
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise ArbiterError("what answers at --arbiter is not an arbiter's API") from None
