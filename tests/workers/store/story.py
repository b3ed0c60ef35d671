"""A seeded match in which one player cheats and strangers interfere. The events are unsigned, for speed."""

import json
from itertools import count

from msgspec.structs import replace

from engine.events import DELETION, Event
from engine.evidence import DAY_S
from engine.gomoku.protocol import ACCEPT, CHALLENGE, DISPUTE, MOVE, POINTS, RESULT, RULING
from tests.support.matches import BLACK_WINS, START, WHITE_WINS, hash_of

BLACK, WHITE = "b" * 64, "c" * 64
SPARES = ["a9", "b9", "c9", "d9", "e9"]
"""They make five, if a cheat can have them counted in place of the real moves."""


class Story:
    """`told` is a list of bursts: (time, events that are published together)."""

    def __init__(self, chance):
        self.chance, self.time, self.told = chance, float(START), []
        self._new_keys = (f"{chance.getrandbits(256):064x}" for _ in count())
        self._strangers = [next(self._new_keys) for _ in range(3)]
        self.cheat = chance.choice([BLACK, WHITE])
        self._cheating, self._meddling = chance.choice([0, 0.1, 0.3, 0.6]), chance.choice([0, 0.1, 0.4])
        self._moves = []
        self._play()

    def _play(self):
        chance = self.chance
        self.id = f"{chance.getrandbits(256):064x}"
        invitation = [["p", WHITE]] if chance.random() < 0.2 else []
        self._tell(Event(self.id, BLACK, START, CHALLENGE, invitation, '{"game":"gomoku"}', "0" * 128))
        for _ in range(chance.choice([1, 3])):
            self._interfere()
        self._tell(self._event(WHITE, ACCEPT))
        ending = chance.choice(["five", "five", "five", "resign", "timeout"])
        moves = chance.choice([BLACK_WINS, WHITE_WINS])
        for point in moves if ending == "five" else moves[: chance.randint(1, 6)]:
            self._interfere()
            self._spare_before(len(self._moves) + 1)
            self._moves.append(point)
            self._tell(self._move(len(self._moves), point))
        if ending == "resign":
            self._tell(self._event(self._on_turn(len(self._moves) + 1), MOVE, "resign"))
        self._sign_the_result(ending)
        self._interfere()
        self.time += chance.choice([5, 700])
        self._rewrite_all()
        self.time += DAY_S + 700
        self._interfere()
        self._tell(self._event(self._on_turn(len(self._moves)), DISPUTE))
        self._interfere()

    def _sign_the_result(self, ending):
        if ending != "timeout" and self.chance.random() < 0.5:
            winner = self._on_turn(len(self._moves))
            result = "first" if winner == BLACK else "second"
            said = {"result": result, "plies": len(self._moves), "final_hash": hash_of(self._moves)}
            self._tell(self._event(winner, RESULT, json.dumps(said)))

    def _tell(self, *events):
        if events:
            self.told.append((self.time, list(events)))
        self.time += self.chance.choice([0.2, 1, 3, 20, 20, 400])

    def _on_turn(self, ply):
        return BLACK if ply % 2 else WHITE

    def _event(self, author, kind, content="", tags=(), shift_s=0):
        chance, tags = self.chance, [["g", self.id], *tags]
        if chance.random() < 0.04:
            tags.append(["padding", "x" * 1100])
        if author == self.cheat and chance.random() < 0.05:
            tags.append(["expiration", str(START)])
        if chance.random() < 0.02:
            tags = [["g", f"{chance.getrandbits(256):064x}"] for _ in range(chance.choice([2, 16]))] + tags
        return Event(
            f"{chance.getrandbits(256):064x}",
            author,
            int(self.time + shift_s),
            kind,
            tags,
            content,
            "0" * 128,
        )

    def _move(self, ply, point, author=None, shift_s=0):
        return self._event(author or self._on_turn(ply), MOVE, point, [["ply", str(ply)]], shift_s)

    def _shift_s(self):
        to_start_s = START - self.time
        return self.chance.choice([0, 0, -1, -5, -30, -599, -700, 2, 500, 800, to_start_s, to_start_s - 5])

    def _spare_before(self, ply):
        """Moves on an occupied point, and one that is dated just after the real move."""
        if self._on_turn(ply) == self.cheat and self._moves and self.chance.random() < 2 * self._cheating:
            occupied = [self._move(ply, self._moves[0]) for _ in range(self.chance.choice([0, 1]))]
            self._tell(*occupied, self._move(ply, SPARES[(ply - 1) // 2], shift_s=401))

    def _rewrite_all(self):
        if self.chance.random() < self._cheating:
            plies = [ply for ply in range(1, len(self._moves) + 1) if self._on_turn(ply) == self.cheat]
            shift_s = self.chance.choice([START - self.time, 0])
            self._tell(*(self._move(ply, "h8", shift_s=shift_s) for ply in plies for _ in range(2)))

    def _interfere(self):
        chance = self.chance
        if chance.random() < self._cheating:
            self._burst(lambda: self.cheat)
        if chance.random() < self._meddling:
            self._burst(chance.choice([lambda: next(self._new_keys), lambda: chance.choice(self._strangers)]))

    def _burst(self, author):
        chance = self.chance
        makers = [
            self._any_move,
            self._any_move,
            self._bid,
            self._bid,
            self._reply,
            self._junk,
            self._statement,
            self._deletion,
        ]
        chosen = chance.sample(makers, chance.choice([1, 2]))
        self._tell(*(chance.choice(chosen)(author()) for _ in range(chance.choice([1, 2, 5, 12]))))

    def _any_move(self, author):
        point = self.chance.choice([*SPARES, *self._moves, self.chance.choice(POINTS), " H8", "resign"])
        return self._move(self.chance.randint(1, 11), point, author, self._shift_s())

    def _bid(self, author):
        return self._event(author, ACCEPT, shift_s=self._shift_s())

    def _reply(self, author):
        return self._move(2, self.chance.choice(["o15", "junk"]), author, self._shift_s())

    def _deletion(self, author):
        own = [event.id for _, burst in self.told for event in burst if event.pubkey == author]
        named = self.chance.sample(own, min(len(own), self.chance.choice([1, 30])))
        return replace(self._event(author, DELETION), tags=[["e", event_id] for event_id in named])

    def _junk(self, author):
        kind, ply = self.chance.choice([MOVE, MOVE, RESULT, RULING]), self.chance.choice([1, 3, 4, 6, 999])
        return self._event(author, kind, "junk", [["ply", str(ply)]], self._shift_s())

    def _statement(self, author):
        said = {
            "result": self.chance.choice(["first", "second"]),
            "reason": self.chance.choice(["five", "timeout"]),
            "plies": len(self._moves),
            "final_hash": hash_of(self._moves),
        }
        kind = self.chance.choice([RESULT, DISPUTE, RULING])
        return self._event(author, kind, json.dumps(said), shift_s=self._shift_s())
