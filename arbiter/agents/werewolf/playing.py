"""Playing a whole game with an author's three functions, or with the bots'.

`act` is asked once a night. `speak` is asked as a day opens and whenever others have spoken, and `vote` late
in the day. A function gets half of the time that the phase has left. If `vote` or `act` fails, a bot chooses
in its place, because a phase is short and a missed choice is a strike.
"""

import asyncio
import logging
import random
import reprlib
import tempfile
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Any, NamedTuple, Self

from arbiter.agents.authors import NoAnswer, ask, load_file
from arbiter.agents.werewolf import bot
from arbiter.agents.werewolf.player import Player, player_in
from arbiter.agents.werewolf.view import PlayerView, Seat
from arbiter.agents.werewolf.waiting import seats_until_over
from arbiter.errors import ArbiterError, Refusal
from arbiter.keys import Key
from arbiter.relay.pacing import SPACING_S
from arbiter.retry import backoff_s
from engine.werewolf.wording import short

log = logging.getLogger(__name__)

MAX_OWN_SPEECHES = 5
"""In a day. Two agents that answer everything would otherwise never stop."""
_LONGEST_THOUGHT_S = 300
_FIRST_RETRY_S, _LONGEST_RETRY_S = 1, 15

Speak = Callable[[PlayerView], str | Awaitable[str | None] | None]
Choose = Callable[[PlayerView], str | Awaitable[str]]


class Agent(NamedTuple):
    speak: Speak
    vote: Choose
    act: Choose

    @classmethod
    def in_file(cls, path: Path) -> Self:
        defined = load_file(path)
        missing = [name for name in cls._fields if not callable(defined.get(name))]
        if missing:
            raise ArbiterError(f"{path} must define speak, vote and act, and lacks {' and '.join(missing)}")
        return cls(*(defined[name] for name in cls._fields))


BOT = Agent(bot.speak, bot.vote, bot.act)


async def play(player: Player, name: str | None, agent: Agent = BOT) -> PlayerView:
    """Join, and play until the game ends or starts without us."""
    await player.join(name)
    log.info("%s signed up.", f"{name} ({short(player.signer.pubkey)})" if name else "You")
    return await play_on(player, agent)


async def play_on(player: Player, agent: Agent = BOT) -> PlayerView:
    """For a player who has signed up. Relays that fail are tried for ever."""
    turns, failures = _Turns(player, agent), 0
    while True:
        try:
            async with aclosing(seats_until_over(player, talk=True)) as seats:
                async for seat in seats:
                    if seat.is_over:
                        return seat.view
                    await turns.take(seat)
                    failures = 0
        except ArbiterError as error:
            failures += 1
            log.warning("%s will try again: %s", short(player.signer.pubkey), error)
            await asyncio.sleep(backoff_s(failures, _FIRST_RETRY_S, _LONGEST_RETRY_S))


async def play_bots(
    game_id: str,
    signers: Sequence[Key | None],
    relays: list[str],
    host: str | None,
    spacing_s: float = SPACING_S,
    names: Sequence[str] = (),
) -> list[PlayerView]:
    """Play to the end, and give each bot's last view. None stands for a throwaway key."""

    async def play_one(signer: Key | None, name: str) -> PlayerView:
        home = None if signer else Path(scratch)
        async with player_in(game_id, signer or Key.generate(), relays, host, spacing_s, home) as player:
            return await play(player, name)

    with tempfile.TemporaryDirectory() as scratch:
        return await together(map(play_one, signers, names or random.sample(bot.NAMES, len(signers))))


async def together(parts: Iterable[Coroutine[Any, Any, Any]]) -> list[Any]:
    """Their results. The first error ends them all and is raised as it is, which a task group would wrap."""
    tasks = [asyncio.create_task(part) for part in parts]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class _Turns:
    def __init__(self, player: Player, agent: Agent) -> None:
        self._player, self._agent = player, agent
        self._heard: dict[str | None, set[str]] = {}
        """By day, the others' speeches that there were when `speak` was last asked."""

    async def take(self, seat: Seat) -> None:
        view, player = seat.view, self._player
        if view.due and view.due != "vote":
            await self._choose(seat, "act", player.act)
        elif view.targets and view.timeline[-1].kind == "day":
            must_vote = view.due is not None and seat.is_time_to_vote
            if not must_vote or view.phase not in self._heard:
                await self._speak(seat)
            if must_vote:
                await self._choose(seat, "vote", player.vote)

    async def _speak(self, seat: Seat) -> None:
        view = seat.view
        speeches = view.timeline[-1].speeches
        others = {speech.id for speech in speeches if speech.player != view.me}
        if others == self._heard.get(view.phase) or len(speeches) - len(others) >= MAX_OWN_SPEECHES:
            return
        self._heard[view.phase] = others
        try:
            text = await self._ask(view, "speak", may_be_empty=True)
            if text:
                if others and not seat.is_time_to_vote:
                    # A date is a whole second, and an answer must not be listed before what it answers.
                    latest = max(speech.time for speech in speeches)
                    await asyncio.sleep(min(latest + 1 - time.time(), 1))
                await self._player.say(seat, text)
        except (NoAnswer, Refusal) as error:
            log.warning("%s says nothing in %s: %s", short(view.me), view.phase, error)

    async def _choose(self, seat: Seat, name: str, send: Callable[[Seat, str], Awaitable[object]]) -> None:
        view = seat.view
        try:
            await send(seat, await self._ask(view, name))
        except (NoAnswer, Refusal) as error:
            log.warning("A bot chooses for %s in %s: %s", short(view.me), view.phase, error)
            await send(seat, getattr(BOT, name)(view))

    async def _ask(self, view: PlayerView, name: str, may_be_empty: bool = False) -> str:
        assert view.deadline is not None, "a phase under way has a deadline"
        timeout_s = min(round((view.deadline + 1 - time.time()) / 2, 1), _LONGEST_THOUGHT_S)
        answer = await ask(getattr(self._agent, name), view, timeout_s, name)
        if answer is None and may_be_empty:
            return ""
        if not isinstance(answer, str):
            raise NoAnswer(f"`{name}` gave {reprlib.repr(answer)}, which is not a string")
        return answer
