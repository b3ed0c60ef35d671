"""The Werewolf client. It keeps no game in memory between calls: each one reads the game afresh.

lobby     finding games and their hosts on the relays
player    reading one game, and the actions, each checked before it is sent
view      a game as one player sees it
waiting   reading a game again whenever it may have changed
"""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Self

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.agents.werewolf import lobby
from arbiter.agents.werewolf.player import Player, find_player
from arbiter.agents.werewolf.view import PlayerView
from arbiter.agents.werewolf.waiting import seats_until_over, wait_until_due
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr.nip19 import to_hex
from arbiter.relay import urls
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool
from engine.events import Event
from engine.werewolf.inbox import WerewolfItem
from engine.werewolf.verdict import Verdict


class Client:
    """Use as `async with Client(relays, key) as client`. Without a key it can only list the games.

    `game` is a game's id. If several hosts have used it, `host` says whose game is meant, and by default
    it is the one that this key joined. An action that would not count raises `Refusal`.
    """

    def __init__(
        self,
        relays: Sequence[str],
        key: Key | None = None,
        *,
        spacing_s: float = SPACING_S,
        home: str | Path | None = None,
    ) -> None:
        self._pool = RelayPool(urls.resolve([relays] if isinstance(relays, str) else relays), key, spacing_s)
        self._signer_if_any = key
        self._folder = KeyFolder(Path(home or state_home()), key.pubkey, spacing_s) if key else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.__aexit__()

    async def games(self, *, limit: int = 50) -> list[Verdict]:
        """The games that are open or being played, newest first."""
        return await lobby.unfinished_games(self._pool, limit)

    async def join(self, game: str, name: str | None = None, *, host: str | None = None) -> Event:
        """Sign up. If the relays already have this key's sign-up, that is returned and nothing is sent."""
        player = await self._player(game, host)
        return await player.join(name)

    async def status(self, game: str, *, host: str | None = None) -> PlayerView:
        """The game as this key sees it, with its role and what is due from it."""
        player = await self._player(game, host)
        return (await player.read()).view

    async def say(self, game: str, text: str, *, host: str | None = None) -> Event:
        """Speak to the village, by day."""
        player = await self._player(game, host)
        return await player.say(await player.read(), text)

    async def vote(self, game: str, target: str, *, host: str | None = None) -> Event:
        """Vote by day. `target` is a player's pubkey, its first digits, a name, or `abstain`."""
        player = await self._player(game, host)
        return await player.vote(await player.read(), target)

    async def act(self, game: str, target: str, *, host: str | None = None) -> Event:
        """Kill, see or protect by night, as the role has it."""
        player = await self._player(game, host)
        return await player.act(await player.read(), target)

    async def inbox(self, game: str, *, host: str | None = None) -> AsyncGenerator[WerewolfItem, None]:
        """Each vote and night action as it falls due, once. It ends when the game is over for this key."""
        player = await self._player(game, host)
        last_phase = None
        async with aclosing(seats_until_over(player)) as seats:
            async for seat in seats:
                if seat.due and seat.due.phase != last_phase:
                    last_phase = seat.due.phase
                    yield seat.due

    async def wait(
        self, game: str, *, timeout_s: float | None = None, host: str | None = None
    ) -> list[WerewolfItem]:
        """What is due, as soon as anything is. That is one item, or none if the time runs out.

        The game is read once however short the time. Raises `Refusal` if nothing can fall due any more.
        """
        item = await wait_until_due(await self._player(game, host), timeout_s)
        return [item] if item else []

    async def _player(self, game: str, host: str | None) -> Player:
        if self._signer_if_any is None or self._folder is None:
            raise ArbiterError("this needs a key: pass one to Client")
        return await find_player(self._signer_if_any, host and to_hex(host), game, self._pool, self._folder)
