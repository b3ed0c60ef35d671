"""A house player that finds its own opponents, until it has finished a number of rated matches.

It invites one opponent at a time, and asks for a return match, so that its colours alternate. It takes the
opponent nearest to its own strength, which it estimates as it goes, and tires of one that it has played
often. Its first three opponents differ, as a rank needs that (F5). Notices are free, so after a silence it
turns to a key that it has reason to trust.

It does not leave while a match could still be lost on time and rated. Otherwise a losing opponent need only
stall until we had gone, and then move and claim.
"""

import asyncio
import logging
import math
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from arbiter.agents.gomoku.challenges import ASK_FOR_RETURN
from arbiter.agents.gomoku.client import Client
from arbiter.agents.gomoku.house import HousePlayer
from arbiter.agents.gomoku.notices import find_seekers, on_offer
from arbiter.agents.gomoku.seat import Seat
from arbiter.agents.gomoku.sender import WORK_BITS
from arbiter.agents.gomoku.standing import Arbiter, Standing
from arbiter.errors import ArbiterError, first_of
from arbiter.nostr.nip19 import npub
from arbiter.text import printable
from engine.gomoku.rating import MIN_PLIES, result_of
from engine.gomoku.seekers import Offer
from engine.gomoku.verdict import Verdict
from engine.ratings.elo import expected
from engine.ratings.standing import MIN_OPPONENTS

log = logging.getLogger(__name__)

_FIRST_GUESS = 1500
_TIRING = 75
"""How many points further away an opponent seems for each match against it."""
_MOST_WORK_BITS = 26  # About 40 s of a core.
_TICK_S = 0.05
_LADDER_WAIT_S = 20


@dataclass(frozen=True)
class Patience:
    answer_s: float
    """For an acceptance, a return match or a first move."""
    move_s: float = 120
    silent_s: float = 600
    """How long an opponent that did not answer is left alone."""
    nobody_s: float = 5
    """Between two looks, while there is nobody to invite."""

    @classmethod
    def at_pace(cls, spacing_s: float) -> "Patience":
        """A resident bot whose places are all taken may have that many events to publish before ours."""
        return cls(answer_s=10 + 10 * spacing_s)


@dataclass
class Opponents:
    """Whom to invite next."""

    rating: float = _FIRST_GUESS
    """Our own, as far as we can tell."""
    ratings: dict[str, int] = field(default_factory=dict)
    """Of those who can be invited now."""
    residents: set[str] = field(default_factory=set)
    played: Counter[str] = field(default_factory=Counter)
    silent_until: dict[str, float] = field(default_factory=dict)
    wants_resident: bool = True
    was_let_down: bool = False
    residents_work_bits: int = WORK_BITS
    """A resident that is silent may be flooded, and then it serves the most work first."""

    def pick(self, now: float) -> str | None:
        """Every other one is a resident, if there is one, as a proven rating rests on those (F6)."""
        keys = [key for key in self.ratings if self.silent_until.get(key, 0) <= now]
        trusted = [key for key in keys if key in self.residents or self.played[key]]
        if self.was_let_down:
            keys = trusted or keys
        if self.wants_resident:
            keys = [key for key in keys if key in self.residents] or keys
        if len(self.played) < MIN_OPPONENTS:
            keys = [key for key in keys if key not in self.played] or keys
        return min(keys, key=self._distance, default=None)

    def note_answer(self, key: str) -> None:
        self.wants_resident, self.was_let_down = key not in self.residents, False

    def note_silence(self, key: str, until: float) -> None:
        self.silent_until[key], self.was_let_down = until, True
        if key in self.residents:
            self.residents_work_bits = min(self.residents_work_bits + 2, _MOST_WORK_BITS)

    def work_bits_for(self, key: str) -> int:
        return self.residents_work_bits if key in self.residents else WORK_BITS

    def note_score(self, key: str, score: float) -> None:
        """Elo, with steps that start large enough to cross the ladder in a few matches."""
        lead = round(self.rating - self.ratings.get(key, self.rating))
        self.rating += max(800 / (self.played.total() + 3), 32) * (score - expected(lead))
        self.rating = min(max(self.rating, 0), 4000)
        self.played[key] += 1
        self.silent_until.pop(key, None)

    def _distance(self, key: str) -> float:
        return abs(self.ratings[key] - self.rating) + _TIRING * self.played[key]


class SeekingPlayer(HousePlayer):
    def __init__(
        self,
        client: Client,
        matches: int,
        patience: Patience,
        arbiter: Arbiter | None = None,
        on_score: Callable[[Verdict, float], None] = lambda verdict, score: None,
        **settings: Any,
    ) -> None:
        super().__init__(client, **settings)
        self._places = replace(self._places, first_move_hold_s=patience.answer_s, move_hold_s=patience.move_s)
        self._wanted, self._patience, self._arbiter, self._on_score = matches, patience, arbiter, on_score
        self._opponents = Opponents()
        self._games_before = 0
        self._rated_games: set[str] = set()
        self._last_as_white: str | None = None
        self._last_warning = ""
        self.scores: list[float] = []
        self.unfinished: dict[str, Verdict] = {}
        """The matches that have been accepted, and in which we have signed no result."""

    async def seek(self, on_staying: Callable[[], Awaitable[None]] | None = None) -> None:
        """`on_staying` is called if we have our matches, and must stay for one that has stalled."""
        try:
            async with asyncio.TaskGroup() as tasks:
                playing = tasks.create_task(self.run())
                await self._resumed.wait()
                await self._start_from_standing()
                async with on_offer(self._client, lambda: Offer(round(self._opponents.rating))):
                    while len(self.scores) < self._wanted or self._moving():
                        await (self._play_a_pair() if self._wants_another_match() else asyncio.sleep(_TICK_S))
                if on_staying and self.at_stake():
                    await on_staying()
                await self._until(lambda: not (self.at_stake() or self._moving()), math.inf)
                playing.cancel()
        except ExceptionGroup as errors:
            raise first_of(errors) from None

    def at_stake(self) -> list[str]:
        """The matches that would be long enough to be rated (F3), if the opponent moved and we did not."""
        return [
            match_id
            for match_id, verdict in self.unfinished.items()
            if match_id in self._matches and verdict.turn and len(verdict.moves) + 1 >= MIN_PLIES
        ]

    async def standing(self) -> Standing | None:
        """Our row on the arbiter's ladder, once that has our matches or we have waited long enough."""
        assert self._arbiter
        deadline, before = self._client.clock() + _LADDER_WAIT_S, None
        while True:
            standing = await self._arbiter.standing(self._me)
            has_all = standing is not None and standing.games >= self._games_before + len(self.scores)
            # The proven rating follows Elo a moment later, so the row must also have stopped changing.
            if (has_all and standing == before) or self._client.clock() > deadline:
                return standing
            before = standing
            await asyncio.sleep(1.5)

    async def _start_from_standing(self) -> None:
        try:
            standing = await self._arbiter.standing(self._me) if self._arbiter else None
        except ArbiterError as error:
            self._warn(f"Going by the relays alone for now: {error}")
        else:
            if standing:
                self._games_before = standing.games
                self._opponents.rating = min(max(standing.proven or standing.rating, 0), 4000)

    async def _play_a_pair(self) -> None:
        try:
            await self._look_for_opponents()
            if not self._wants_another_match():
                return
            opponent = self._opponents.pick(self._client.clock())
            if opponent is None:
                raise ArbiterError("Nobody is ready to play on these relays. Waiting for somebody.")
            asks_for_return = self._room() > 1
            self._last_as_white, self._last_warning = None, ""
            tags, work_bits = (
                [ASK_FOR_RETURN] if asks_for_return else [],
                self._opponents.work_bits_for(opponent),
            )
            match_id = await self._invite(opponent, tags=tags, work_bits=work_bits)
        except ArbiterError as error:
            self._warn(str(error))
            await self._until(lambda: len(self.scores) >= self._wanted, self._patience.nobody_s)
            return
        played_before = self._opponents.played[opponent]
        await self._until(lambda: match_id in self.unfinished or not self._is_open(match_id))
        await self._until(lambda: opponent not in self._moving(), math.inf)
        if self._opponents.played[opponent] == played_before:
            if self._is_open(match_id) or match_id in self.unfinished:
                log.warning("Giving up on %s, which does not answer.", npub(opponent))
            self._opponents.note_silence(opponent, self._client.clock() + self._patience.silent_s)
            return
        self._opponents.note_answer(opponent)
        if asks_for_return:
            await self._until(lambda: self._last_as_white == opponent or not self._wants_another_match())
            await self._until(lambda: opponent not in self._moving(), math.inf)

    async def _look_for_opponents(self) -> None:
        seekers = await find_seekers(self._client.relays, self._client.clock())
        ratings = {seeker.pubkey: seeker.offer.rating for seeker in seekers}
        residents = {seeker.pubkey: seeker.offer.rating for seeker in seekers if seeker.offer.resident}
        if self._arbiter:
            try:
                residents = await self._arbiter.residents()
            except ArbiterError as error:
                self._warn(f"Going by the relays alone for now: {error}")
        self._opponents.ratings = {
            key: each for key, each in (ratings | residents).items() if key != self._me
        }
        self._opponents.residents = set(residents)

    def _on_read(self, seat: Seat) -> None:
        verdict = seat.verdict
        if verdict.second is None:
            return
        if not (verdict.settled_by or seat.signed_result()):
            if verdict.id not in self.unfinished and verdict.second == self._me:
                self._last_as_white = verdict.first
            self.unfinished[verdict.id] = verdict
            return
        was_under_way, result = self.unfinished.pop(verdict.id, None), result_of(verdict)
        if isinstance(result, str) or result.group in self._rated_games:
            return
        self._rated_games.add(result.group)  # Those of an earlier run too, so that a repeat is known (F3).
        if was_under_way:
            is_black = verdict.first == self._me
            self.scores.append(result.score if is_black else 1 - result.score)
            self._opponents.note_score(verdict.second if is_black else verdict.first, self.scores[-1])
            self._on_score(verdict, self.scores[-1])

    def _wants_another_match(self) -> bool:
        return self._room() > 0

    def _room(self) -> int:
        return self._wanted - len(self.scores) - len(self._moving())

    def _moving(self) -> list[str | None]:
        """The opponent in each match that holds a place, or that has ended and needs our result."""
        now = self._client.clock()
        to_sign = {each.id for each in self.unfinished.values() if each.outcome_to_sign(self._me)}
        return [
            match.opponent
            for match in self._matches.values()
            if now < match.place_until or match.id in to_sign
        ]

    def _is_open(self, match_id: str) -> bool:
        match = self._matches.get(match_id)
        return match is not None and (match.progress is None or match.progress[0] == "open")

    async def _until(self, is_so: Callable[[], bool], most_s: float | None = None) -> None:
        deadline = self._client.clock() + (self._patience.answer_s if most_s is None else most_s)
        while not is_so() and self._client.clock() < deadline:
            await asyncio.sleep(_TICK_S)

    def _warn(self, warning: str) -> None:
        if warning != self._last_warning:
            log.warning("%s", printable(warning))
        self._last_warning = warning
