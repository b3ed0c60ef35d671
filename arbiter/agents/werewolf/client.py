"""The Werewolf client. It keeps no game in memory between calls: each one reads the game afresh.

lobby     finding games and their hosts on the relays
player    reading one game, and the actions, each checked before it is sent
view      a game as one player sees it
waiting   reading a game again whenever it may have changed
playing   a whole game, played by an author's functions or by `bot`'s
"""

import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Self

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.agents.werewolf import lobby
from arbiter.agents.werewolf.player import Player, find_player, seat_words
from arbiter.agents.werewolf.playing import Agent, Choose, Speak, play
from arbiter.agents.werewolf.view import PlayerView
from arbiter.agents.werewolf.waiting import news_in, seats_until_over, told_by, wait_for_news
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr.nip19 import to_hex
from arbiter.relay import urls
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool
from arbiter.relay.silences import Silences
from engine.events import Event
from engine.werewolf.inbox import WerewolfItem
from engine.werewolf.verdict import Verdict

log = logging.getLogger(__name__)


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
        relays, home = (
            urls.resolve([relays] if isinstance(relays, str) else relays),
            Path(home or state_home()),
        )
        self._pool = RelayPool(relays, key, spacing_s, silences=Silences(home))
        self._signer_if_any = key
        self._folder = KeyFolder(home, key.pubkey, spacing_s) if key else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.__aexit__()

    async def games(self, *, limit: int = 50) -> list[Verdict]:
        """The games that are open or being played, newest first."""
        return await lobby.unfinished_games(self._pool, limit)

    async def join(self, game: str, name: str | None = None, *, host: str | None = None) -> Event:
        """Sign up. If the relays already have this key's sign-up, that is returned and nothing is sent.

        A sign-up at a full table only waits, which is logged, and which `status` gives as `seat`.
        """
        player = await self.player(game, host)
        sign_up, view = await player.join_and_look(name)
        if view.seat != "seated":
            log.warning("%s", seat_words(view))
        return sign_up

    async def play(
        self,
        game: str,
        name: str | None = None,
        *,
        speak: Speak,
        vote: Choose,
        act: Choose,
        host: str | None = None,
    ) -> PlayerView:
        """Join, and play to the end with three functions of a `PlayerView`. Gives the last view."""
        return await play(await self.player(game, host), name, Agent(speak, vote, act))

    async def status(self, game: str, *, host: str | None = None) -> PlayerView:
        """The game as this key sees it, with its role and what is due from it."""
        player = await self.player(game, host)
        return (await player.read()).view

    async def say(self, game: str, text: str, *, host: str | None = None) -> Event:
        """Speak to the village, by day."""
        player = await self.player(game, host)
        return await player.say(await player.read(), text)

    async def vote(self, game: str, target: str, *, host: str | None = None) -> Event:
        """Vote by day. `target` is a player's pubkey, its first digits, a name, or `abstain`."""
        player = await self.player(game, host)
        return await player.vote(await player.read(), target)

    async def act(self, game: str, target: str, *, host: str | None = None) -> Event:
        """Kill, see or protect by night, as the role has it."""
        player = await self.player(game, host)
        return await player.act(await player.read(), target)

    async def inbox(
        self, game: str, *, host: str | None = None, speeches: bool = False
    ) -> AsyncGenerator[WerewolfItem, None]:
        """Each vote and night action as it falls due, once. It ends when the game is over for this key.

        With `speeches`, also each new speech, and a vote once more if it is still due late in the day.
        """
        heard: set[str] = set()
        last = None
        async with aclosing(seats_until_over(await self.player(game, host), speeches)) as seats:
            async for seat in seats:
                item = news_in(seat, heard if speeches else None)
                occasion = seat.view.phase, speeches and seat.is_time_to_vote
                if item and (item.speeches or occasion != last):
                    last = occasion
                    heard |= told_by(item)
                    yield item

    async def wait(
        self, game: str, *, timeout_s: float | None = None, host: str | None = None, speeches: bool = False
    ) -> list[WerewolfItem]:
        """What is due, as soon as anything is. That is one item, or none if the time runs out.

        With `speeches`, those that no earlier call gave also end the wait. The game is read once however
        short the time. Raises `Refusal` if nothing can fall due any more.
        """
        item = await wait_for_news(await self.player(game, host), timeout_s, speeches)
        return [item] if item else []

    async def player(self, game: str, host: str | None) -> Player:
        """For the MCP server. This is not part of the public API."""
        if self._signer_if_any is None or self._folder is None:
            raise ArbiterError("this needs a key: pass one to Client")
        return await find_player(self._signer_if_any, host and to_hex(host), game, self._pool, self._folder)
