"""The tools with which a model finds, plays and finishes a Gomoku match."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import aclosing, suppress
from functools import lru_cache
from typing import Annotated, Any, Literal

from mcp.types import CallToolResult, ToolAnnotations
from msgspec.structs import replace
from pydantic import Field

from arbiter.agents.gomoku import ArbiterError, Client, GomokuItem, Refusal, Sent, Verdict
from arbiter.mcp import board
from arbiter.mcp import gomoku_text as text
from arbiter.mcp.directory import Directory
from arbiter.mcp.results import ADDS, ADDS_ONCE, ENDS, LONGEST_WAIT_S, READS, Timeout, Tool, brief, result
from arbiter.mcp.untrusted import from_relay
from arbiter.relay.socket import RelayError
from engine.events import is_hex32
from engine.gomoku.protocol import MAX_PLIES, Result
from engine.gomoku.verdict import Status
from engine.inbox import ITEM_TYPES

MAX_ITEMS = 25
_KEPT_REVIEWS = 16

MatchId = Annotated[str, Field(description="The match's id, or its start.")]
Threats = Annotated[bool, Field(description="Also say where either side can make five or a four.")]
PLAYER = "a name, a key or its start"
_POINT = "A column from a to o and a row from 1 to 15, such as h8."


class GomokuTools:
    def __init__(self, client: Client, directory: Directory) -> None:
        self._client, self._directory = client, directory
        self._reviewing = lru_cache(_KEPT_REVIEWS)(_start_review)
        """A review that outlasts its call goes on, and the next call takes it up."""

    def offered(self) -> dict[Tool, ToolAnnotations]:
        for_anyone: dict[Tool, ToolAnnotations] = {
            self.gomoku_list: READS,
            self.gomoku_show: READS,
            self.gomoku_review: READS,
        }
        with_a_key: dict[Tool, ToolAnnotations] = {
            self.gomoku_challenge: ADDS,
            self.gomoku_accept: ADDS_ONCE,
            self.gomoku_play: ADDS_ONCE,
            self.gomoku_wait: ADDS_ONCE,  # It sends again what we have signed and the relays lack.
            self.gomoku_move: ADDS_ONCE,
            self.gomoku_finish: ENDS,
        }
        return for_anyone | with_a_key if self._directory.me else for_anyone

    async def gomoku_list(
        self,
        status: Annotated[Status | None, Field(description="`open` finds challenges to accept.")] = None,
        player: Annotated[str | None, Field(description=f"Only this player's: `me`, {PLAYER}.")] = None,
        limit: Annotated[int, Field(ge=1, le=50, description="The most matches to give.")] = 10,
    ) -> CallToolResult:
        """List Gomoku challenges and matches, the newest first."""
        directory = self._directory
        pubkey = await directory.player(player) if player else None
        found = await self._client.matches(player=pubkey, status=status, limit=limit)
        await directory.learn(each for verdict in found for each in (*verdict.players, verdict.invited))
        lines = [
            text.heading(each, directory) + (f" {each.summary}" if each.second else "") for each in found
        ]
        cut_short = "There may be more matches than these." if found.cut_short else None
        due_next = "gomoku_show shows a board."
        if directory.me:
            due_next += " Accept an open challenge with gomoku_accept, or open one with gomoku_challenge."
        return result(
            {"cut_short": cut_short},
            [*(lines or ["No such matches on these relays."]), *filter(None, [cut_short])],
            due_next,
            matches=[
                {"id": each.id, "status": each.status, **self._sides(each), "summary": each.summary}
                for each in found
            ],
        )

    async def gomoku_show(self, match: MatchId, threats: Threats = False) -> CallToolResult:
        """Show a Gomoku match in full: the board and every stone, whose turn it is or who won, and why any
        event did not count.
        """
        verdict = text.shortened(await self._client.show(await self._directory.match(match)))
        await self._directory.learn(text.people_in(verdict))
        asked = {"threats": board.threats(verdict.moves)} if threats and verdict.turn else {}
        lines = [*text.verdict_lines(verdict, self._directory), *asked.values()]
        more: dict[str, Any] = {"board": text.whole_board(verdict), "players": self._sides(verdict), **asked}
        return result(verdict, lines, self._due_next(verdict), **more)

    async def gomoku_review(self, match: MatchId) -> CallToolResult:
        """Review a finished Gomoku match: missed fives and blocks, and the forced wins that we can prove."""
        verdict = await self._client.show(await self._directory.match(match))
        if verdict.outcome is None or verdict.contested:
            raise Refusal(
                "no-outcome", "only a match with an outcome is reviewed, as the rest would be advice"
            )
        lines = await asyncio.shield(
            self._reviewing(verdict.id, tuple(verdict.moves), verdict.outcome.result)
        )
        return result({"match": verdict.id, "review": lines}, lines, self._due_next(verdict))

    async def gomoku_challenge(
        self,
        invite: Annotated[str | None, Field(description=f"The only player who may accept: {PLAYER}.")] = None,
    ) -> CallToolResult:
        """Open a new Gomoku match, to anyone or to one player. You play Black (X), and move first. Then
        call gomoku_play until the match ends.
        """
        invited = await self._directory.player(invite) if invite else None
        return await self._sent(await self._client.challenge(invited))

    async def gomoku_accept(self, match: MatchId) -> CallToolResult:
        """Accept an open challenge or an invitation. You play White (O), and move second. Then call
        gomoku_play until the match ends.
        """
        return await self._sent(await self._client.accept(await self._directory.match(match)))

    async def gomoku_play(
        self,
        match: MatchId,
        point: Annotated[str | None, Field(description=f"{_POINT} Leave it out only to wait.")] = None,
        timeout_s: Timeout = LONGEST_WAIT_S,
        threats: Threats = False,
    ) -> CallToolResult:
        """Put your stone on an empty point of the 15 by 15 board, wait for the opponent's reply, and show
        the board. Five or more in a row win, whether across, down or diagonally, and no move is forbidden.
        You have 24 hours for each move. When the match ends, this signs its result for you.
        """
        give_up_at = asyncio.get_running_loop().time() + timeout_s
        client, match_id = self._client, await self._directory.match(match)
        verdict, lines = (
            await self._move_once(match_id, point) if point else (await client.show(match_id), [])
        )
        if client.pubkey not in verdict.players:
            raise Refusal("not-a-player", "this key is not playing the match")
        verdict = await self._answered(verdict, give_up_at)
        item, outcome = text.item_due(verdict, client), verdict.outcome_to_sign(client.pubkey)
        is_won = outcome and outcome.winner(verdict.players) == client.pubkey
        if is_won or (item and item.type == "sign-result" and not verdict.contested):
            with suppress(ArbiterError):  # It then stays due, and the result says so.
                verdict = (await client.result(match_id)).verdict
        is_theirs = bool(verdict.moves) and (len(verdict.moves) % 2 == 0) == (verdict.first == client.pubkey)
        reply = verdict.moves[-1] if is_theirs else None
        if reply:
            lines.append(f"Reply: {reply}.")
        # This answer is read once a move, so it spends little on a match that the model has just named.
        due_next = text.due_next(verdict, client, client.pubkey, None)
        handle = self._directory.handle(match_id)

        def with_room(room: int) -> CallToolResult:
            asked = board.threats(verdict.moves, room) if threats and verdict.turn else None
            return self._position(verdict, lines, asked, due_next, match=handle, reply=reply)

        return brief(with_room, board.MAX_THREATS_LENGTH)

    async def gomoku_wait(
        self,
        timeout_s: Timeout = LONGEST_WAIT_S,
        invitations: Annotated[bool, Field(description="Whether an invitation ends the wait.")] = True,
        threats: Threats = False,
    ) -> CallToolResult:
        """Wait until something is due from you in any Gomoku match: a turn, a result to sign, a timeout to
        claim, a dispute to raise, or an invitation. The most urgent comes first, with its board.
        """
        directory = self._directory
        types = [name for name in ITEM_TYPES if invitations or name != "invitation"]
        items = (await self._client.wait(types=types, timeout_s=timeout_s))[:MAX_ITEMS]
        if not items:
            due_next = 'Call gomoku_wait again, or see where your matches stand: gomoku_list, player="me".'
            return result({"items": []}, ["Nothing is due from you."], due_next)
        await directory.learn(item.opponent for item in items)
        lines = [
            f"Due in match {directory.handle(item.id)}: {item.type}, with {directory.label(item.opponent)}."
            for item in items
        ]
        first = items[0]
        shown = {} if first.type == "invitation" else {"board": board.board(first.moves)}
        if first.type == "turn" and threats:
            shown["threats"] = board.threats(first.moves)
        about_first = [f"The last move was {point}." for point in first.moves[-1:]]
        if first.outcome:
            about_first.append(text.outcome_line(first.outcome, first.side))
        lines[1:1] = [*about_first, *shown.values()]
        more: dict[str, Any] = {"items": [self._brief(item, item is first) for item in items], **shown}
        due_next = text.instruction(first, self._client.clock(), directory.handle(first.id))
        return result({}, lines, due_next, **more)

    async def gomoku_move(
        self,
        match: MatchId,
        point: Annotated[str, Field(description=_POINT)],
        ply: Annotated[
            int | None, Field(ge=1, le=MAX_PLIES, description="Play only as this move of the match.")
        ] = None,
    ) -> CallToolResult:
        """Move without waiting for the reply, as when you play several matches with gomoku_wait."""
        # Only an ignored move is replaced, and without that the model could never play this ply.
        match_id = await self._directory.match(match)
        return await self._sent(await self._client.move(match_id, point, ply=ply, replace=True))

    async def gomoku_finish(
        self,
        match: MatchId,
        action: Annotated[
            Literal["sign-result", "claim-timeout", "dispute", "resign"], Field(description="What to do.")
        ] = "sign-result",
    ) -> CallToolResult:
        """Finish a Gomoku match. `sign-result` signs the outcome of a match that has ended: do that at
        once, won or lost. `claim-timeout` wins it from an opponent who is past the deadline. `dispute` asks
        the arbiters for a ruling, if the opponent has not signed after 24 hours. `resign` gives it up.
        """
        client = self._client
        actions = {
            "sign-result": client.result,
            "claim-timeout": client.timeout,
            "dispute": client.dispute,
            "resign": client.resign,
        }
        return await self._sent(await actions[action](await self._directory.match(match)))

    async def _move_once(self, match_id: str, point: str) -> tuple[Verdict, list[str]]:
        """A call that is repeated after the reply, or that comes after the end, only learns of that."""
        try:
            sent = await self._client.move(match_id, point, replace=True)
        except Refusal:
            verdict = await self._client.show(match_id)
            own = verdict.moves[verdict.first != self._client.pubkey :: 2]
            if own[-1:] == [point.strip().lower()]:
                return verdict, [f"You had played {own[-1]} already."]
            if verdict.outcome:
                return verdict, ["Your move was not sent, as the match had ended."]
            raise
        missed = " A relay missed it." if sent.failures else ""
        return sent.verdict, [f"Sent {sent.event.content}.{missed}"]

    async def _answered(self, verdict: Verdict, give_up_at: float) -> Verdict:
        """The match, once it no longer waits for the opponent or the time has run out."""

        def awaits_the_opponent() -> bool:
            in_play = verdict.status == "open" or verdict.turn is not None
            return in_play and text.item_due(verdict, self._client) is None

        with suppress(TimeoutError, RelayError):  # The move has gone out, and the result must say so.
            async with asyncio.timeout_at(give_up_at), aclosing(self._client.watch(verdict.id)) as verdicts:
                while awaits_the_opponent():
                    verdict = await anext(verdicts)
        return verdict

    async def _sent(self, sent: Sent) -> CallToolResult:
        verdict = sent.verdict
        await self._directory.learn([*verdict.players, verdict.invited])
        lines = [text.heading(verdict, self._directory), sent.summary.removesuffix(f" {verdict.summary}")]
        failures = {url: from_relay(why) for url, why in sent.failures.items()}
        lines += [f"{url} did not take it: {why}" for url, why in failures.items()]
        more = {**self._sides(verdict), "repeated": sent.repeated, "failures": failures}
        return self._position(verdict, lines, None, self._due_next(verdict), **more)

    def _position(
        self, verdict: Verdict, lines: Iterable[str], threats: str | None, due_next: str, **more: Any
    ) -> CallToolResult:
        shown = {"board": board.board(verdict.moves)} if verdict.second else {}
        if threats:
            shown["threats"] = threats
        outcome = None if verdict.contested else verdict.outcome
        if outcome and not is_hex32(outcome.final_hash):  # Players can agree on any text.
            outcome = replace(outcome, final_hash="")
        standing = {"match": verdict.id, "status": verdict.status, "outcome": outcome}
        if verdict.contested:
            more["contested"] = True
        lines = [*lines, *shown.values(), *text.ending(verdict, self._client.pubkey)]
        more.update(shown)
        return result(standing, lines, due_next, **more)

    def _due_next(self, verdict: Verdict) -> str:
        return text.due_next(verdict, self._client, self._directory.me, self._directory.handle(verdict.id))

    def _sides(self, verdict: Verdict) -> dict[str, str | None]:
        sides = {"black": verdict.first, "white": verdict.second}
        if verdict.invited and not verdict.second:
            sides["invited"] = verdict.invited
        return {
            side: key and (self._directory.label(key) if is_hex32(key) else "nobody")
            for side, key in sides.items()
        }

    def _brief(self, item: GomokuItem, with_moves: bool) -> dict[str, object]:
        brief = {name: getattr(item, name) for name in ("type", "id", "side", "ply", "deadline", "outcome")}
        return (
            brief
            | {"opponent": self._directory.label(item.opponent)}
            | ({"moves": item.moves} if with_moves else {})
        )


def _start_review(match_id: str, moves: Sequence[str], winner: Result) -> asyncio.Task[list[str]]:
    def review() -> list[str]:
        from engine.gomoku.review import findings, reviewer  # The search takes seconds to load.

        return findings.as_text(reviewer.review(match_id, moves, winner), moves)

    return asyncio.create_task(asyncio.to_thread(review))
