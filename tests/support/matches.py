"""Signed Gomoku matches for tests."""

import hashlib
import json
from itertools import count

from arbiter.keys import Key
from engine.evidence import DAY_S, Evidence
from engine.gomoku.judge import judge
from engine.gomoku.protocol import ACCEPT, CHALLENGE, DISPUTE, HASHTAG, MOVE, RESULT, RULING
from engine.gomoku.stones import Stones

START = 1_790_000_000
BLACK_WINS = ["h8", "a1", "i8", "a2", "j8", "a3", "k8", "a4", "l8"]
WHITE_WINS = ["a1", "h8", "a2", "i8", "a3", "j8", "a4", "k8", "c1", "l8"]

_serials = count()


def next_serial():
    return next(_serials)


def start_serials_at(number):
    global _serials
    _serials = count(number)


def key(name):
    """The same key for the same name."""
    return Key(hashlib.sha256(str(name).encode()).digest())


def hash_of(moves):
    return hashlib.sha256(("gomoku:" + ",".join(moves)).encode()).hexdigest()


class Match:
    """Builds a match event by event, 10 s apart unless `at` gives a date. Methods return their event."""

    def __init__(self, moves=(), start=START, black=None, white=None, accepted=True, invite=None, name=None):
        name = next_serial() if name is None else name
        self.black, self.white = black or key(f"black {name}"), white or key(f"white {name}")
        self.moves, self.events, self.time = [], [], int(start)
        tags = [["t", HASHTAG], ["nonce", str(name)], *([["p", invite]] if invite else [])]
        self.challenge = self.black.sign(CHALLENGE, tags, '{"game":"gomoku"}', self.time)
        self.id = self.challenge.id
        self.events.append(self.challenge)
        if accepted:
            self.acceptance = self.accept(self.white)
        self.play(*moves)

    def sign(self, signer, kind, content="", tags=(), at=None):
        if at is None:
            at = self.time = self.time + 10
        event = signer.sign(kind, [["t", HASHTAG], ["g", self.id], *tags], content, int(at))
        self.events.append(event)
        return event

    def accept(self, signer, at=None):
        return self.sign(signer, ACCEPT, tags=[["p", self.black.pubkey]], at=at)

    def play(self, *points, at=None):
        """Play the next plies, and return the last one's event."""
        event = None
        for point in points:
            self.moves.append(point)
            event = self.move(len(self.moves), point, at=at)
        return event

    def move(self, ply, content, signer=None, at=None):
        """Sign a move without counting it as played."""
        signer = signer or (self.black if ply % 2 else self.white)
        return self.sign(signer, MOVE, content, [["ply", str(ply)]], at)

    def resign(self, signer, at=None):
        return self.sign(signer, MOVE, "resign", at=at)

    def content(self, result, reason="five", **changes):
        fields = {
            "result": result,
            "reason": reason,
            "plies": len(self.moves),
            "final_hash": hash_of(self.moves),
        }
        return json.dumps(fields | changes)

    def result(self, signer, result, reason="five", at=None, **changes):
        return self.sign(signer, RESULT, self.content(result, reason, **changes), at=at)

    def dispute(self, signer=None, at=None):
        """By default the challenger's, a day and a minute after the last event."""
        return self.sign(signer or self.black, DISPUTE, at=self.time + DAY_S + 60 if at is None else at)

    def ruling(self, signer, result, at, reason="five", **changes):
        return self.sign(signer, RULING, self.content(result, reason, **changes), at=at)

    def verdict(self, now=None, seen=None, **settings):
        now = max(event.created_at for event in self.events) if now is None else now
        return judge(self.id, Evidence(self.events, int(now), seen or {}, **settings))


def winning_ply(points, detector=Stones):
    """The ply that first makes five in a game of numbered points, or 0."""
    stones = detector()
    return next((index + 1 for index, point in enumerate(points) if stones.place(index % 2, point)), 0)
