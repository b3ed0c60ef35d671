"""The tools with which a model finds and plays a Werewolf game."""

import time
from typing import Annotated

from mcp.types import CallToolResult
from msgspec import to_builtins
from msgspec.structs import replace
from pydantic import Field

from arbiter.agents.werewolf import Client, Refusal, Verdict
from arbiter.mcp import werewolf_text as text
from arbiter.mcp.results import DEFAULT_WAIT_S, Timeout, Tool, result
from arbiter.mcp.untrusted import MAX_NAME_LENGTH, MAX_TEXT_LENGTH, marked
from engine.events import Event
from engine.werewolf.protocol import MAX_PLAYERS

GameId = Annotated[str, Field(description="The game's id, as werewolf_list gives it.")]
Host = Annotated[
    str | None, Field(description="The host's key. Needed only if several hosts use the id, until you join.")
]
_TARGET = "A living player's key, or its first 12 digits"


class WerewolfTools:
    def __init__(self, client: Client, me: str | None) -> None:
        self._client, self._me = client, me

    def reading(self) -> list[Tool]:
        if self._me is None:
            return [self.werewolf_list]
        return [self.werewolf_list, self.werewolf_status, self.werewolf_wait]

    def signing(self) -> list[Tool]:
        if self._me is None:
            return []
        return [self.werewolf_join, self.werewolf_say, self.werewolf_vote, self.werewolf_act]

    async def werewolf_list(
        self, limit: Annotated[int, Field(ge=1, le=50, description="The most games to give.")] = 10
    ) -> CallToolResult:
        """List the Werewolf games that are open for sign-up or being played, the newest first. Each game's
        id is chosen by its host.
        """
        found = await self._client.games(limit=limit)
        games = [replace(game, timeline=[], signups=game.signups[:MAX_PLAYERS]) for game in found]
        lines = [_listing(game) for game in games] or ["No game is open or being played on these relays."]
        can_join = self._me and any(game.status == "open" for game in games)
        due_next = "Join one with werewolf_join." if can_join else "Nothing: there is none to join."
        return result({"games": games}, lines, due_next)

    async def werewolf_status(self, game: GameId, host: Host = None) -> CallToolResult:
        """Show a Werewolf game as you see it: your secret role, who is alive, the latest speeches, the
        votes, and what is due from you. By day, call it to hear what the others have said since.
        """
        view = text.shortened(await self._client.status(game, host=host))
        return result(view, text.view_lines(view), text.due_next(view, time.time()))

    async def werewolf_wait(
        self, game: GameId, timeout_s: Timeout = DEFAULT_WAIT_S, host: Host = None
    ) -> CallToolResult:
        """Wait until a vote or a night action is due from you, or the game is over, and then show the game
        as werewolf_status does. If the time runs out first, call it again.
        """
        try:
            items = await self._client.wait(game, timeout_s=timeout_s, host=host)
        except Refusal:  # The game is over for this key, and the view says how.
            items = []
        view = text.shortened(await self._client.status(game, host=host))
        fields = to_builtins(view) | {"items": items}
        return result(fields, text.view_lines(view), text.due_next(view, time.time()))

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
        event = await self._client.join(game, name, host=host)
        return _sent(event, "You are signed up, and get your role when the game starts.", _wait_in(game))

    async def werewolf_say(
        self,
        game: GameId,
        text: Annotated[str, Field(description=f"Your speech. Keep it within {MAX_TEXT_LENGTH} characters.")],
        host: Host = None,
    ) -> CallToolResult:
        """Speak to all the players, by day. Speak before you vote, as the day ends once all have voted."""
        event = await self._client.say(game, text, host=host)
        due_next = "Call werewolf_vote if you have not voted today, or werewolf_status to hear the others."
        return _sent(event, "Sent your speech.", due_next)

    async def werewolf_vote(
        self,
        game: GameId,
        target: Annotated[str, Field(description=f"{_TARGET}, or `abstain`.")],
        host: Host = None,
    ) -> CallToolResult:
        """Vote in public, by day. The player with the most votes is out."""
        return _sent(await self._client.vote(game, target, host=host), "Sent your vote.", _wait_in(game))

    async def werewolf_act(
        self, game: GameId, target: Annotated[str, Field(description=f"{_TARGET}.")], host: Host = None
    ) -> CallToolResult:
        """Take your role's secret action, by night: a wolf kills the target, the seer learns whether it
        is a wolf, and the doctor protects it. A villager has no night action.
        """
        event = await self._client.act(game, target, host=host)
        return _sent(event, "Sent your night action to the host, encrypted.", _wait_in(game))


def _listing(game: Verdict) -> str:
    note = f" The host's note: {marked(game.settings.note)}" if game.settings and game.settings.note else ""
    return f'game="{game.id}" ({game.status}), host={game.host}: {game.summary}{note}'


def _sent(event: Event, what: str, due_next: str) -> CallToolResult:
    return result({}, [what], due_next, **to_builtins(event))


def _wait_in(game: str) -> str:
    return f'Call werewolf_wait with game="{game}".'
