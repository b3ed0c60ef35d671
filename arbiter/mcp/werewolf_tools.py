"""The tools with which a model finds and plays a Werewolf game."""

import time
from collections import defaultdict
from typing import Annotated

from mcp.types import CallToolResult, ToolAnnotations
from pydantic import Field

from arbiter.agents.werewolf import Client, Verdict, waiting
from arbiter.agents.werewolf.lobby import NoSuchGame
from arbiter.agents.werewolf.player import Player, seat_words
from arbiter.agents.werewolf.view import Seat
from arbiter.mcp import werewolf_text as text
from arbiter.mcp.directory import Directory
from arbiter.mcp.results import ADDS, ADDS_ONCE, LONGEST_WAIT_S, READS, REPLACES, Timeout, Tool, result
from arbiter.mcp.untrusted import MAX_NAME_LENGTH, MAX_TEXT_LENGTH, marked, unmarked

GameId = Annotated[str, Field(description="The game's id, or its start.")]
Host = Annotated[
    str | None, Field(description="Whose game, if several hosts use the id and you have not joined.")
]
Target = Annotated[str, Field(description="A living player's name, or the start of its key.")]


class WerewolfTools:
    def __init__(self, client: Client, directory: Directory) -> None:
        self._client, self._directory = client, directory
        self._told: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        """By host and game id. It is not saved, since a new server has a new conversation to fill in."""

    def offered(self) -> dict[Tool, ToolAnnotations]:
        if self._directory.me is None:
            return {self.werewolf_list: READS}
        return {
            self.werewolf_list: READS,
            self.werewolf_status: READS,
            self.werewolf_wait: READS,
            self.werewolf_join: ADDS_ONCE,
            self.werewolf_say: ADDS,
            self.werewolf_vote: REPLACES,
            self.werewolf_act: REPLACES,
        }

    async def werewolf_list(
        self, limit: Annotated[int, Field(ge=1, le=50, description="The most games to give.")] = 10
    ) -> CallToolResult:
        """List the Werewolf games that are open for sign-up or being played, the newest first. Each game's
        id is chosen by its host.
        """
        games = await self._client.games(limit=limit)
        await self._directory.learn(game.host for game in games)
        lines = [self._listing(game) for game in games] or [
            "No game is open or being played on these relays."
        ]
        can_join = self._directory.me and any(game.status == "open" for game in games)
        due_next = "Join one with werewolf_join." if can_join else "Nothing: there is none to join."
        fields = ("id", "host", "status", "summary", "test", "settings")
        return result(
            {"games": [{name: getattr(game, name) for name in fields} for game in games]}, lines, due_next
        )

    async def werewolf_status(self, game: GameId, host: Host = None) -> CallToolResult:
        """Show a Werewolf game in full, as you see it: the deck, your secret role, who is alive, the latest
        speeches, the votes, and what is due from you.
        """
        seat = await (await self._player(game, host)).read()
        view = text.shortened(seat.view)
        self._note_told(seat)
        return result(view, text.view_lines(view), text.due_next(view, time.time(), seat.is_time_to_vote))

    async def werewolf_wait(
        self,
        game: GameId,
        timeout_s: Timeout = LONGEST_WAIT_S,
        host: Host = None,
        speeches: Annotated[bool, Field(description="Whether a new speech ends the wait.")] = True,
    ) -> CallToolResult:
        """Wait until somebody speaks, a vote or night action is due from you, or the game is over. It gives
        only what is new since your last call. If you have not voted, it reminds you late in the day.
        """
        started_at = time.monotonic()
        player = await self._player(game, host)
        told = self._told[player.host, player.game_id]
        left_s = timeout_s - (time.monotonic() - started_at)
        seat = await waiting.seat_with_news(player, left_s, told if speeches else None)
        view = text.shortened(text.only_news(seat.view, told))
        lines = list(text.view_lines(view, told))
        self._note_told(seat)
        return result(text.brief(view), lines, text.due_next(view, time.time(), seat.is_time_to_vote))

    async def werewolf_join(
        self,
        game: GameId,
        name: Annotated[
            str | None, Field(max_length=MAX_NAME_LENGTH, description="What the others call you.")
        ] = None,
        host: Host = None,
    ) -> CallToolResult:
        """Sign up for an open Werewolf game. Its 5 to 9 players are dealt secret roles: one or two wolves,
        a seer, perhaps a doctor, and villagers. Each night the wolves kill, and each day everyone talks
        and votes one player out. The village wins when no wolf is left, and the wolves when they are as
        many as the rest. Keep calling werewolf_wait until the game ends: a missed vote or night action is
        a strike, and two strikes usually remove you.
        """
        player = await self._player(game, host)
        _, view = await player.join_and_look(name)
        due_next = _wait_in(player) if view.seat else "Find another game with werewolf_list."
        return result({"id": view.id, "seat": view.seat}, [seat_words(view)], due_next)

    async def werewolf_say(
        self,
        game: GameId,
        text: Annotated[str, Field(description=f"Your speech. Keep it within {MAX_TEXT_LENGTH} characters.")],
        host: Host = None,
    ) -> CallToolResult:
        """Speak to all the players, by day. Speak before you vote, as the day may end once all have voted."""
        player = await self._player(game, host)
        seat = await player.read()
        await player.say(seat, text)
        due_next = (
            "Hear the others with werewolf_wait, or call werewolf_vote." if seat.due else _wait_in(player)
        )
        return result({}, ["Sent your speech."], due_next)

    async def werewolf_vote(self, game: GameId, target: Target, host: Host = None) -> CallToolResult:
        """Vote in public, by day. The player with the most votes is out."""
        player = await self._player(game, host)
        await player.vote(await player.read(), unmarked(target))
        return result({}, ["Sent your vote."], _wait_in(player))

    async def werewolf_act(self, game: GameId, target: Target, host: Host = None) -> CallToolResult:
        """Take your role's secret action, by night: a wolf kills the target, the seer learns whether it
        is a wolf, and the doctor protects it. A villager has no night action.
        """
        player = await self._player(game, host)
        await player.act(await player.read(), unmarked(target))
        return result({}, ["Sent your night action to the host, encrypted."], _wait_in(player))

    async def _player(self, game: str, host: str | None) -> Player:
        game, host = game.strip().lower(), host and await self._directory.player(host)
        try:
            return await self._client.player(game, host)
        except NoSuchGame:
            ids = {each for _, each in self._told if each.startswith(game)}
            ids = ids or {each.id for each in await self._client.games() if each.id.startswith(game)}
            if len(ids) != 1:
                raise
            return await self._client.player(ids.pop(), host)

    def _note_told(self, seat: Seat) -> None:
        told = self._told[seat.view.host, seat.view.id]
        told |= text.told_by(seat.view) | (waiting.told_by(seat.due) if seat.due else set())

    def _listing(self, game: Verdict) -> str:
        settings, host = game.settings, self._directory.label(game.host)
        seats = f", {settings.min} to {settings.max} seats" if settings else ""
        note = f" The host's note: {marked(settings.note)}" if settings and settings.note else ""
        return f'game="{game.id}" ({game.status}{seats}), hosted by {host}: {game.summary}{note}'


def _wait_in(player: Player) -> str:
    return f'Call werewolf_wait with game="{player.game_id}".'
