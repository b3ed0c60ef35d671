"""The demo's cast: bots that play honestly, contest a result, run out of time and try to cheat."""

import asyncio
import time
from collections.abc import Iterable
from itertools import combinations, count

from msgspec.structs import replace

from arbiter.demo.gomoku import play_demo_match
from arbiter.demo.staged import AGE_S, StagedMatch, sign
from arbiter.keys import Key
from arbiter.relay.pool import RelayPool
from engine import jsontext
from engine.events import Event
from engine.gomoku.protocol import DISPUTE, RESULT, RULING
from engine.gomoku.verdict import Verdict
from engine.profiles import PROFILE

_BOTS = ("Centre Bot", "Corner Bot", "Diagonal Bot", "Edge Bot")
_BLACK_WINS = ("h8", "g7", "i8", "g9", "j8", "g8", "k8", "g6", "l8")
_SECONDS_A_STEP = 7
_POLL_S = 0.25


class Cast:
    def __init__(self, relays: RelayPool) -> None:
        self._relays = relays
        self._bots = [Key.generate() for _ in _BOTS]
        self._dates = count(int(time.time()) - AGE_S, _SECONDS_A_STEP)
        self._seeds = count()

    async def introduce(self) -> None:
        profiles = (jsontext.dumps({"name": name, "bot": True}) for name in _BOTS)
        await self._publish(
            bot.sign(PROFILE, [], profile, int(time.time()))
            for bot, profile in zip(self._bots, profiles, strict=True)
        )

    async def honest_matches(self) -> list[str]:
        """Each bot plays each other with both colours, and both sign the result."""
        pairs = []
        for one, other in combinations(self._bots, 2):
            pairs += [(one, other), (other, one)]
        return [(await self._play(black, white)).id for black, white in pairs]

    async def disputed_match(self) -> str:
        """The loser signs a win, and the winner disputes it."""
        black, white = self._bots[:2]
        verdict = await self._play(black, white, sign_results=False)
        assert verdict.outcome and verdict.result_content
        winner, loser = (white, black) if verdict.outcome.result == "second" else (black, white)
        lie = replace(verdict.outcome, result="first" if loser is black else "second")
        await self._publish(
            [
                sign(loser, RESULT, verdict.id, jsontext.dumps(lie), time.time()),
                sign(winner, DISPUTE, verdict.id, "", time.time()),
                sign(winner, RESULT, verdict.id, verdict.result_content, time.time()),
            ]
        )
        return verdict.id

    async def timed_out_match(self) -> str:
        """White's last move is dated before black's, so it never counted."""
        match = StagedMatch(_BLACK_WINS[:5], (self._bots[2], self._bots[3]))
        match.events.append(match.move(6, "g8", match.events[-1].created_at - 2))
        match.dispute(timeout=True)
        await self._publish(match.events)
        return match.id

    async def rewritten_match(self) -> str:
        """Having lost, white signs another ply 8, dated a second earlier, that blocks the five."""
        match = StagedMatch(_BLACK_WINS, (self._bots[1], self._bots[2]))
        await self._publish(match.events)
        await asyncio.sleep(1)
        played = len(match.events)
        rewrite = match.move(8, "l8", match.events[-2].created_at - 1)
        match.dispute()
        await self._publish([rewrite, *match.events[played:]])
        return match.id

    async def _play(self, black: Key, white: Key, sign_results: bool = True) -> Verdict:
        url, seed = self._relays.urls[0], next(self._seeds)
        return await play_demo_match(url, black, white, self._dates.__next__, seed, sign_results=sign_results)

    async def _publish(self, events: Iterable[Event]) -> None:
        for event in events:
            await self._relays.publish_or_raise(event)


async def first_ruling(relays: RelayPool, match_id: str) -> Event:
    """Wait for a ruling to appear on the relays."""
    while True:
        rulings, _ = await relays.read([{"kinds": [RULING], "#g": [match_id]}])
        if rulings:
            return min(rulings, key=lambda ruling: ruling.created_at)
        await asyncio.sleep(_POLL_S)
