"""The referee. Each table has a process for each player, and takes the next game as soon as it is free."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

import msgspec

from arbiter.agents.gomoku.choosing import Fault, NoMove
from arbiter.agents.gomoku.gomocup import GomocupEngine
from arbiter.agents.gomoku.players import EngineCommand, Player
from arbiter.agents.gomoku.spar.hosting import GRACE_S, HostedPlayer
from arbiter.agents.gomoku.spar.openings import openings
from arbiter.errors import first_of
from engine.gomoku.protocol import MAX_PLIES, MOVE_TIME_S, POINT_NUMBERS, SIDES, Result
from engine.gomoku.review.proof import fives
from engine.gomoku.stones import Stones
from engine.gomoku.verdict import Turn, Verdict
from engine.gomoku.wording import summarise

Side = Literal["A", "B"]
_Running = GomocupEngine | HostedPlayer
_STAND_IN_KEYS = {"A": "a" * 64, "B": "b" * 64}


class Game(msgspec.Struct, frozen=True):
    number: int
    """From 1. Games 1 and 2 share an opening, and so on. A is Black in the odd ones."""
    black: Side
    opening: int
    """How many of the moves were given."""
    moves: list[str]
    result: Result
    reason: Literal["five", "full-board"] | Fault
    error: str | None = None
    traceback: str | None = None

    @property
    def loser(self) -> Side | None:
        if self.result == "draw":
            return None
        return "B" if (self.result == "first") == (self.black == "A") else "A"

    @property
    def lost_by(self) -> Fault | Literal["missed-block", "outplayed"] | None:
        """A block was missed if the winner had just one point for its five before the loser's last move."""
        if self.reason == "full-board":
            return None
        if self.reason != "five":
            return self.reason
        threats = fives(self.moves[:-2], SIDES.index(self.result))
        return "missed-block" if len(threats) == 1 else "outplayed"

    @property
    def score(self) -> float:
        """A's."""
        return {"A": 0, None: 0.5, "B": 1}[self.loser]


class _Fixture(NamedTuple):
    number: int
    opening: list[str]


@dataclass(frozen=True)
class Sparring:
    a: Player
    b: Player
    games: int
    seed: int
    move_s: float
    tables: int

    async def play(self, take: Callable[[Game], bool]) -> None:
        """Give `take` the games in their order, until it returns False or all are played.

        So a stopping rule sees the same games on any machine, and is not biased towards short ones. If we
        are cancelled, it is also given those that had ended ahead of their turn.
        """
        fixtures, ended, next_number = islice(self._fixtures(), self.games), dict[int, Game](), 1
        tables: list[asyncio.Task[None]] = []

        def on_end(game: Game) -> None:
            nonlocal next_number
            ended[game.number] = game
            while next_number in ended:
                next_number += 1
                if not take(ended.pop(next_number - 1)):
                    ended.clear()
                    for table in tables:
                        table.cancel()

        try:
            async with asyncio.TaskGroup() as group:
                count = min(self.tables, self.games)
                tables += (group.create_task(self._table(fixtures, on_end)) for _ in range(count))
        except ExceptionGroup as errors:
            raise first_of(errors) from None
        except asyncio.CancelledError:
            for number in sorted(ended):
                take(ended[number])
            raise

    def _fixtures(self) -> Iterator[_Fixture]:
        for pair, opening in enumerate(openings(self.seed)):
            yield from (_Fixture(2 * pair + 1, opening), _Fixture(2 * pair + 2, opening))

    async def _table(self, fixtures: Iterator[_Fixture], on_end: Callable[[Game], None]) -> None:
        async with AsyncExitStack() as stack:
            players = {"A": await self._seat(self.a, stack), "B": await self._seat(self.b, stack)}
            for fixture in fixtures:
                on_end(await self._game(fixture, players))
                await asyncio.sleep(0)  # `on_end` may have cancelled us.

    async def _seat(self, player: Player, stack: AsyncExitStack) -> _Running:
        running: _Running
        if isinstance(player, EngineCommand):
            running = GomocupEngine(player.command, think_s=self.move_s)
            running.patience_s = self.move_s + GRACE_S
        else:
            running = HostedPlayer(player, self.move_s)
        try:
            await stack.enter_async_context(running)
        except NoMove as error:
            raise NoMove(f"{player} cannot play: {error}", error.fault, error.trace) from None
        return running

    async def _game(self, fixture: _Fixture, players: dict[str, _Running]) -> Game:
        sides: tuple[Side, Side] = ("A", "B") if fixture.number % 2 else ("B", "A")
        match_id = hashlib.sha256(f"{self.seed} {fixture.number}".encode()).hexdigest()
        moves, stones = list[str](), Stones()
        heading = fixture.number, sides[0], len(fixture.opening), moves
        for index in range(MAX_PLIES):
            colour = index % 2
            if index < len(fixture.opening):
                point = fixture.opening[index]
            else:
                try:
                    point = await players[sides[colour]](_as_verdict(match_id, sides, moves))
                except NoMove as failure:
                    return Game(*heading, SIDES[1 - colour], failure.fault, str(failure), failure.trace)
            moves.append(point)
            if stones.place(colour, POINT_NUMBERS[point]):
                return Game(*heading, SIDES[colour], "five")
        return Game(*heading, "draw", "full-board")


def _as_verdict(match_id: str, sides: tuple[Side, Side], moves: list[str]) -> Verdict:
    """The position as `choose` would get it in a match on the relays."""
    now, keys = int(time.time()), [_STAND_IN_KEYS[side] for side in sides]
    verdict = Verdict(
        id=match_id,
        status="playing",
        first=keys[0],
        second=keys[1],
        invited=keys[1],
        opened_at=now,
        accepted_at=now,
        moves=moves.copy(),
        move_times=[now] * len(moves),
        turn=Turn(keys[len(moves) % 2], len(moves) + 1, now, now + MOVE_TIME_S),
        deadline=now + MOVE_TIME_S,
    )
    verdict.summary = summarise(verdict)
    return verdict
