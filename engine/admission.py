"""Choosing what to keep of a topic that has grown too large. Each game type supplies the choice.

The store takes every event of a topic as it comes, until the topic has grown by a few hundred KB.
An ordinary game never gets that far. A topic that does is *sorted*: a pure function sees all of its
events at once, in their order of arrival, and puts each on a *shelf* with an allowance of its own.
The next sort waits until the topic has grown by a share of its size, so sorting costs a constant
amount for each byte received.

Say that White sends 300 moves on an occupied point, and a stranger sends 5,000 results. White's moves
could count if an earlier ply changed, so they go on White's shelf, and all of them stay. The stranger's
results go on the shelf of samples, which keeps the first 200.

Three invariants hold:
- A shelf keeps its first arrivals, so nothing that comes later pushes an event out.
- Nobody can use up the allowance of a player.
- If an event that could count is dropped, a `Loss` says so for as long as the topic exists.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, field

from engine.events import Event, Tag, committed_work
from engine.evidence import Evidence

KIB, MIB = 1024, 1024 * 1024
MAX_NAMED_GAMES = 4
"""An event is filed under this many of the games that it names even if we do not know them."""
_GAME_ID = re.compile(r"[a-z0-9-]{1,100}")  # Other text names no game, and JSON may swell it twelvefold.

Progress = Literal["untaken", "taken", "played"]
"""How far a game got. A store that is short of room may forget one that was never played."""


class Held(Struct, gc=False):
    """An event in the store. A large one is *abridged* to what a judge reads, and has no signature."""

    event: Event
    seen: float | None = None
    arrived: float | None = None
    """When it reached us, unless that is its `seen`."""
    size: int = 0
    """The bytes that a judge loads."""
    body_size: int = 0
    """The bytes of an abridged event's signed original, which is stored apart as its *body*."""

    @property
    def is_abridged(self) -> bool:
        return not self.event.sig

    @property
    def arrival_order(self) -> tuple[float, int, str]:
        return self.arrived or self.seen or 0, self.event.created_at, self.event.id


class Loss(Struct, frozen=True):
    """What is remembered of a shelf's dropped events: the lowest (time, id), and the lowest `seen`."""

    order: tuple[int, str]
    seen: float | None
    since: int = 0
    """When the first was dropped."""


Losses = dict[str, Loss]
LOST_IN_FORMAT_1 = "format 1"
"""The name of a loss of which we know nothing more."""
CROWDED_OUT = "crowded out"
"""Other games took the room on a shared topic, so this game's players were sorted as strangers."""
TURNED_AWAY = "turned away"
"""A full store refused an event of this game, and could not even remember its `seen`."""
UNKNOWN_LOSS = Loss((0, ""), None)


class Allowance(NamedTuple):
    events: int
    bytes: int
    body_bytes: int = 0
    """Past this, an abridged event stays for the judge, and only its body is dropped."""


SAMPLES = Allowance(events=200, bytes=128 * KIB)
NOTHING = Allowance(events=0, bytes=0)
_MEMBER = Allowance(events=2000, bytes=2 * MIB, body_bytes=MIB)


class Crowd(NamedTuple):
    """A topic that is to be sorted."""

    name: str
    """The topic, less its prefix."""
    held: Sequence[Held]
    """In order of arrival."""
    evidence: Evidence
    members: Sequence[str]
    """The players, as far as the store knows them."""
    losses: Losses
    is_short_of_room: bool


class Sorting(Struct):
    dropped: list[str] = []
    bodies_dropped: list[str] = []
    losses: Losses = field(default_factory=dict)
    members: list[str] | None = None
    """The keys that were given room as players, if the sort worked that out for itself."""
    is_sealed: bool = False
    """Nobody can join any more, and events of those who tried were dropped with their `seen`."""


class Shelves:
    """Fills shelves, and collects what does not fit in `sorting`."""

    def __init__(self, crowd: Crowd) -> None:
        self.sorting = Sorting(losses=dict(crowd.losses))
        self._now = crowd.evidence.now
        self._samples = NOTHING if crowd.is_short_of_room else SAMPLES
        self._events: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()
        self._body_bytes: Counter[str] = Counter()

    def put(self, held: Held, shelf: str, allowance: Allowance) -> bool:
        """Keep an event if its shelf has room. If it has none, the caller drops it or tries another shelf."""
        if not self._take_room(shelf, allowance, held.size):
            return False
        if self._body_bytes[shelf] + held.body_size <= allowance.body_bytes:
            self._body_bytes[shelf] += held.body_size
        else:
            self.sorting.bodies_dropped.append(held.event.id)
        return True

    def put_sample(self, held: Held) -> None:
        """For an event that does not count. A few are kept whole, so that a verdict can say why."""
        if not self._take_room("samples", self._samples, held.size + held.body_size):
            self.drop(held)

    def drop(self, held: Held) -> None:
        self.sorting.dropped.append(held.event.id)

    def lose(self, held: Held, name: str, order: tuple[int, str] | None = None) -> None:
        """Drop an event that could count, and remember that under `name`."""
        self.drop(held)
        loss = Loss(order or (held.event.created_at, held.event.id), held.seen, self._now)
        earlier = self.sorting.losses.get(name, loss)
        seen = None if loss.seen is None or earlier.seen is None else min(loss.seen, earlier.seen)
        self.sorting.losses[name] = Loss(min(loss.order, earlier.order), seen, earlier.since)

    def _take_room(self, shelf: str, allowance: Allowance, size: int) -> bool:
        if self._events[shelf] >= allowance.events or self._bytes[shelf] + size > allowance.bytes:
            return False
        self._events[shelf] += 1
        self._bytes[shelf] += size
        return True


def sort_by_author(crowd: Crowd) -> Sorting:
    """The simplest sort: a shelf for each member, and samples of everybody else."""
    shelves = Shelves(crowd)
    for held in crowd.held:
        author = held.event.pubkey
        if author not in crowd.members:
            shelves.put_sample(held)
        elif not shelves.put(held, author, _MEMBER):
            shelves.lose(held, "members")
    return shelves.sorting


def abridged(event: Event, content: str, tags: Iterable[tuple[str, str | None]] = ()) -> Event:
    """A stand-in for a large event, with this content and those of these tags that have a value.

    It keeps its first few `g` tags, and the store adds that of the game which loads it. It keeps its
    proof of work too, which may list a host.
    """
    kept: list[Tag] = [[name, value] for name, value in tags if value]
    game_ids = [value for value in event.tag_values("g") if _GAME_ID.fullmatch(value)]
    kept += [["g", game_id] for game_id in game_ids[:MAX_NAMED_GAMES]]
    work = committed_work(event)
    if work:
        kept.append(["nonce", "", str(work)])
    return Event(event.id, event.pubkey, event.created_at, event.kind, kept, content, "")
