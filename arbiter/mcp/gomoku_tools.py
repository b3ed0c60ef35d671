"""The tools with which a model finds, plays and finishes a Gomoku match."""

from collections.abc import Iterable
from typing import Annotated, Literal

from mcp.types import CallToolResult
from msgspec.structs import replace
from pydantic import Field

from arbiter.agents.gomoku import Client, Sent, Verdict
from arbiter.mcp import gomoku_text as text
from arbiter.mcp.results import DEFAULT_WAIT_S, Timeout, Tool, result
from arbiter.mcp.untrusted import from_relay
from arbiter.relay.urls import origin
from engine.gomoku.protocol import MAX_PLIES
from engine.gomoku.verdict import Status
from engine.inbox import ITEM_TYPES

MAX_ITEMS = 25

MatchId = Annotated[str, Field(description="The match's id: 64 hex digits, as other tools give it.")]
Ply = Annotated[int, Field(ge=1, le=MAX_PLIES)]


class GomokuTools:
    def __init__(self, client: Client, me: str | None) -> None:
        self._client, self._me = client, me

    def reading(self) -> list[Tool]:
        for_anyone: list[Tool] = [self.gomoku_list, self.gomoku_show]
        return [*for_anyone, self.gomoku_wait] if self._me else for_anyone

    def signing(self) -> list[Tool]:
        if self._me is None:
            return []
        return [self.gomoku_challenge, self.gomoku_accept, self.gomoku_move, self.gomoku_finish]

    async def gomoku_list(
        self,
        status: Annotated[Status | None, Field(description="`open` finds challenges to accept.")] = None,
        player: Annotated[
            str | None, Field(description="Only this player's matches: `me`, or a key in hex or as an npub.")
        ] = None,
        limit: Annotated[int, Field(ge=1, le=50, description="The most matches to give.")] = 10,
    ) -> CallToolResult:
        """List Gomoku challenges and matches, the newest first."""
        player = self._client.pubkey if player == "me" else player
        found = await self._client.matches(player=player, status=status, limit=limit)
        lines = [f"{text.heading(verdict, self._me)} {verdict.summary}" for verdict in found]
        cut_short = "There may be more matches than these." if found.cut_short else None
        due_next = "gomoku_show shows a board."
        if self._me:
            due_next += " Accept an open challenge with gomoku_accept, or open one with gomoku_challenge."
        return result(
            {"matches": [text.shortened(verdict) for verdict in found], "cut_short": cut_short},
            [*(lines or ["No such matches on these relays."]), *filter(None, [cut_short])],
            due_next,
        )

    async def gomoku_show(self, match: MatchId) -> CallToolResult:
        """Show a Gomoku match: the board, whose turn it is or who won, and why any event did not count."""
        verdict = text.shortened(await self._client.show(match))
        lines = [*text.match_lines(verdict, self._me), *text.record_lines(verdict)]
        return self._about(verdict, verdict, lines)

    async def gomoku_wait(
        self,
        timeout_s: Timeout = DEFAULT_WAIT_S,
        invitations: Annotated[bool, Field(description="Whether an invitation ends the wait.")] = True,
    ) -> CallToolResult:
        """Wait until something is due from you in any Gomoku match, and show it with the board: a turn, a
        result to sign, a timeout to claim, a dispute to raise, or an invitation. It answers at once if
        something is due already, with the most urgent first. If the time runs out, call it again.
        """
        types = [name for name in ITEM_TYPES if invitations or name != "invitation"]
        items = (await self._client.wait(types=types, timeout_s=timeout_s))[:MAX_ITEMS]
        if not items:
            due_next = 'Call gomoku_wait again, or see where your matches stand: gomoku_list, player="me".'
            return result({"items": []}, ["Nothing is due from you."], due_next)
        first, *rest = items
        board = None if first.type == "invitation" else text.board(first.moves)
        lines = [*text.item_lines(first), *filter(None, [board])]
        lines += [f"Also due in match {item.id}: {item.type}." for item in rest]
        return result({"items": items}, lines, text.instruction(first, self._client.clock()), board=board)

    async def gomoku_challenge(
        self,
        invite: Annotated[
            str | None, Field(description="The only player who may accept, in hex or as an npub.")
        ] = None,
    ) -> CallToolResult:
        """Open a new Gomoku match, to anyone or to one player. You play Black (X), and move first. Then
        repeat gomoku_wait and gomoku_move until the match ends, and sign its result with gomoku_finish.
        """
        return self._sent(await self._client.challenge(invite))

    async def gomoku_accept(self, match: MatchId) -> CallToolResult:
        """Accept an open challenge or an invitation. You play White (O), and move second. Then repeat
        gomoku_wait and gomoku_move until the match ends, and sign its result with gomoku_finish.
        """
        return self._sent(await self._client.accept(match))

    async def gomoku_move(
        self,
        match: MatchId,
        point: Annotated[str, Field(description="A column from a to o and a row from 1 to 15, such as h8.")],
        ply: Annotated[
            Ply | None, Field(description="Play only as this move of the match. It makes a retry safe.")
        ] = None,
    ) -> CallToolResult:
        """Put your stone on an empty point of the 15 by 15 board. Five or more of your stones in a row win,
        whether across, down or diagonally, and no move is forbidden. You have 24 hours for each move. A
        move that would not count is refused with the reason, and you may try another.
        """
        # Only an ignored move is replaced, and without that the model could never play this ply.
        return self._sent(await self._client.move(match, point, ply=ply, replace=True))

    async def gomoku_finish(
        self,
        match: MatchId,
        action: Annotated[
            Literal["sign-result", "claim-timeout", "dispute", "resign"], Field(description="What to do.")
        ] = "sign-result",
    ) -> CallToolResult:
        """Finish a Gomoku match. `sign-result` signs the outcome of a match that has ended, won or lost,
        and the match is final once both players have. `claim-timeout` wins it from an opponent who is past
        the deadline. `dispute` asks the arbiters for a ruling, if the opponent has not signed after 24
        hours. `resign` gives the match up.
        """
        client = self._client
        actions = {
            "sign-result": client.result,
            "claim-timeout": client.timeout,
            "dispute": client.dispute,
            "resign": client.resign,
        }
        return self._sent(await actions[action](match))

    def _sent(self, sent: Sent) -> CallToolResult:
        sent = replace(sent, verdict=text.shortened(sent.verdict))
        *position, _summary = text.match_lines(sent.verdict, self._me)
        warnings = [f"{origin(url)} did not take it: {from_relay(why)}" for url, why in sent.failures.items()]
        return self._about(sent.verdict, sent, [*position, sent.summary, *warnings])

    def _about(self, verdict: Verdict, value: object, lines: Iterable[str]) -> CallToolResult:
        due_next = text.due_next(verdict, self._me, self._client.clock(), self._client.dispute_wait_s)
        return result(value, lines, due_next, board=text.board(verdict.moves, verdict.winning_line))
