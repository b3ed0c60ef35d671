"""Matches signed for both sides at once, with throwaway keys, to give the arbiter something to rule on.

They are dated two days back, so that a ruling is due as soon as they are disputed.
"""

import secrets
import time
from collections.abc import Sequence

from msgspec.structs import replace

from arbiter.errors import ArbiterError
from arbiter.keys import Key
from engine import jsontext
from engine.events import Event
from engine.evidence import DAY_S, Evidence
from engine.gomoku.judge import judge
from engine.gomoku.protocol import (
    ACCEPT,
    CHALLENGE,
    DISPUTE,
    HASHTAG,
    MOVE,
    RESULT,
    SIDES,
    Result,
    final_hash,
)
from engine.gomoku.verdict import Outcome, Verdict

AGE_S = 2 * DAY_S
_MOVE_EVERY_S = 20


def sign(signer: Key, kind: int, match_id: str, content: str, at: float, *tags: list[str]) -> Event:
    return signer.sign(kind, [["t", HASHTAG], ["g", match_id], *tags], content, int(at))


class StagedMatch:
    def __init__(self, moves: Sequence[str], players: tuple[Key, Key] | None = None) -> None:
        self.players = black, white = players or (Key.generate(), Key.generate())
        start = int(time.time()) - AGE_S
        tags = [["t", HASHTAG], ["p", white.pubkey], ["nonce", secrets.token_hex(4)]]
        challenge = black.sign(CHALLENGE, tags, '{"game":"gomoku"}', start)
        self.id = challenge.id
        self.events = [
            challenge,
            sign(white, ACCEPT, self.id, "", start + _MOVE_EVERY_S, ["p", black.pubkey]),
        ]
        for ply, point in enumerate(moves, 1):
            self.events.append(self.move(ply, point, start + (ply + 1) * _MOVE_EVERY_S))
            ignored = self.verdict().ignored
            if ignored:
                raise ArbiterError(f"move {ply}, {point!r}, would be ignored: {ignored[0].detail}")

    def move(self, ply: int, point: str, at: int) -> Event:
        return sign(self.players[(ply - 1) % 2], MOVE, self.id, point, at, ["ply", str(ply)])

    def verdict(self) -> Verdict:
        verdict = judge(self.id, Evidence(self.events, int(time.time())))
        assert verdict
        return verdict

    def dispute(self, claim: Result | None = None, *, timeout: bool = False) -> None:
        """One player signs a result and disputes. By default the loser claims the win."""
        verdict = self.verdict()
        plies = len(verdict.moves)
        waiting = SIDES[1 - plies % 2]
        if verdict.outcome is None and not timeout:
            raise ArbiterError(
                "these moves do not end the game: end with five in a row or `resign`, or add --timeout"
            )
        outcome = verdict.outcome or Outcome(waiting, "timeout", plies, final_hash(verdict.moves))
        if claim is None:
            loser: Result = "second" if outcome.result == "first" else "first"
            claim = waiting if timeout else loser
        black, white = self.players
        claimant = white if claim == "second" else black
        said = replace(outcome, result=claim, reason="timeout" if timeout else outcome.reason)
        disputer = self.players[SIDES.index(waiting)] if timeout else claimant
        self.events.append(sign(claimant, RESULT, self.id, jsontext.dumps(said), time.time()))
        self.events.append(sign(disputer, DISPUTE, self.id, "", time.time()))
