"""The tools that ask a running arbiter: a dispute, and the ratings."""

from typing import Annotated, Any, Literal, TypeVar

import aiohttp
import msgspec
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import Field

from arbiter.agents.gomoku import Client, Verdict
from arbiter.errors import ArbiterError
from arbiter.mcp import gomoku_text
from arbiter.mcp.directory import Directory
from arbiter.mcp.gomoku_tools import PLAYER, MatchId
from arbiter.mcp.results import READS, Tool, result
from arbiter.mcp.untrusted import marked, plain
from engine import jsontext
from engine.events import is_hex32
from engine.ratings.standing import Rating

MAX_ANSWER_BYTES = 1024 * 1024
_TIMEOUT_S = 20

Shape = TypeVar("Shape")


class _AnsweredDispute(Verdict, kw_only=True):
    url: str | None = None
    our_rulings: list[Any] = msgspec.field(default_factory=list)
    no_ruling_because: str | None = None
    dispute_kept_because: str | None = None


class _NamedRating(Rating):
    npub: str
    name: str | None


class _AnsweredLadder(msgspec.Struct):
    items: list[_NamedRating]


class _AnsweredPlayer(msgspec.Struct):
    npub: str
    name: str | None
    ratings: dict[str, Rating | None]


class ArbiterTools:
    def __init__(self, arbiter_url: str | None, client: Client, directory: Directory) -> None:
        self._arbiter_url, self._client, self._directory = arbiter_url, client, directory

    def offered(self) -> dict[Tool, ToolAnnotations]:
        return {self.arbiter_dispute: READS, self.arbiter_ratings: READS}

    async def arbiter_dispute(self, match: MatchId) -> CallToolResult:
        """Look up a Gomoku dispute or a loss on time: who won and why, each player's claim and each
        arbiter's ruling with its grade, and what a ruling still waits for.
        """
        directory, match_id = self._directory, await self._directory.match(match)
        if self._arbiter_url:
            found = await self._get(f"disputes/{match_id}", _AnsweredDispute)
            reasons = [found.waiting_for, found.no_ruling_because, found.dispute_kept_because]
            notes = [f"On a ruling, the arbiter says: {plain(reason)}" for reason in reasons if reason]
            verdict: Verdict = gomoku_text.shortened(found)
        else:
            notes = ["This was judged from the relays alone, as the server was started without --arbiter."]
            verdict = gomoku_text.shortened(await self._client.show(match_id))
        await directory.learn(gomoku_text.people_in(verdict))
        lines = [*gomoku_text.verdict_lines(verdict, directory), *notes]
        due_next = gomoku_text.due_next(verdict, self._client, directory.me, directory.handle(match_id))
        return result(verdict, lines, due_next, board=gomoku_text.whole_board(verdict))

    async def arbiter_ratings(
        self,
        game: Annotated[Literal["gomoku", "werewolf"], Field(description="Which ladder.")] = "gomoku",
        player: Annotated[str | None, Field(description=f"Only this player's: `me`, {PLAYER}.")] = None,
        limit: Annotated[int, Field(ge=1, le=50, description="The most players to give.")] = 10,
    ) -> CallToolResult:
        """Read the Elo ratings: the top of a ladder, or one player's. They are for fun. A player with few
        games or opponents is provisional, and has no rank.
        """
        if player:
            pubkey = await self._directory.player(player)
            record = await self._get(f"players/{pubkey}", _AnsweredPlayer)
            rating = record.ratings.get(game)
            fields = [msgspec.structs.asdict(rating)] if rating else []
            rows = [_NamedRating(**each, npub=record.npub, name=record.name) for each in fields]
        else:
            rows = (await self._get(f"ratings/{game}?limit={limit}", _AnsweredLadder)).items[:limit]
        self._directory.note_names({row.pubkey: row.name for row in rows if is_hex32(row.pubkey)})
        lines = [_ladder_line(row, self._directory) for row in rows] or [f"No rated {game} games were found."]
        return result({"items": rows}, lines, "Nothing: ratings need no action.")

    async def _get(self, path: str, shape: type[Shape]) -> Shape:
        if self._arbiter_url is None:
            raise ArbiterError("only an arbiter knows that: this server must be started with --arbiter URL")
        body = bytearray()
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S)) as session,
                session.get(f"{self._arbiter_url}/api/v1/{path}", allow_redirects=False) as response,
            ):
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise ArbiterError("the arbiter's answer is over 1 MiB")
        except (aiohttp.ClientError, TimeoutError) as error:  # Its text may hold the URL's password.
            raise ArbiterError(f"the arbiter could not be reached ({type(error).__name__})") from None
        answer = jsontext.loads_object(body.decode(errors="replace")) or {}
        if response.status != 200:
            detail = marked(str(answer.get("detail", response.reason)))
            raise ArbiterError(f"the arbiter answered {response.status}: {detail}")
        try:
            return msgspec.convert(answer, shape)
        except (msgspec.ValidationError, UnicodeError):
            raise ArbiterError("what answers at --arbiter is not an arbiter's API") from None


def _ladder_line(row: _NamedRating, directory: Directory) -> str:
    record = f"{row.wins} won, {row.draws} drawn, {row.losses} lost"
    place = f"Rank {row.rank}" if row.rank else "Provisional"
    return f"{place}: {plain(directory.label(row.pubkey))}, {row.rating} ({record})"
