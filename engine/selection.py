"""Choosing what a judge is given of a topic that has too many events to load. Each game type chooses.

The store keeps every event, and an ordinary topic is loaded whole. Say that White sends 300 moves on an
occupied point, and a stranger sends a million results. White's moves could count if an earlier ply changed,
so all of them are selected. The stranger's results cannot, so only the first few are, as *samples* from which
the verdict can say why they were ignored.

The invariant is that the verdict on a selection is the verdict on the whole topic, but for the events that it
lists as ignored.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Protocol

from msgspec import Struct

from engine.events import Event, Tag, committed_work
from engine.evidence import Evidence

_MAX_ABRIDGED_GAMES = 4
_GAME_ID = re.compile(r"[a-z0-9-]{1,100}")  # Other text names no game, and JSON may swell it twelvefold.


class Held(Struct, gc=False):
    """An event with its sighting. A padded one is *abridged* to what a judge reads, and has no signature."""

    event: Event
    seen: float | None = None
    arrived: float | None = None
    """When it reached us, unless that is its `seen`."""

    @property
    def is_abridged(self) -> bool:
        return not self.event.sig


class Crowd(Protocol):
    """A large topic, which can be asked for parts of itself. What it yields is loaded a page at a time."""

    name: str
    """The topic, less its prefix."""
    game_id: str
    """Of the game that is to be judged."""
    home: list[Held]
    """What was selected of that game's home topic, if this is another."""
    samples: int
    """How many to select of the events that cannot count."""

    def evidence(self, held: Iterable[Held]) -> Evidence: ...

    def kinds(self) -> list[int]: ...

    def first(self, kinds: Collection[int], count: int) -> list[Held]:
        """The first to have been stored."""

    def signed_by(self, pubkey: str, kinds: Collection[int]) -> Iterator[Held]:
        """Kind by kind, in the order in which they were stored."""

    def by_signer(self, kinds: Collection[int]) -> Iterator[Held]:
        """All of these kinds, with each key's together."""


class Selection(NamedTuple):
    held: list[Held]
    """An event may stand here twice."""
    is_cut: bool = False
    """Some events that could count were past a limit."""


def select_all(crowd: Crowd) -> Selection:
    return Selection(list(crowd.by_signer(crowd.kinds())))


def abridged(event: Event, content: str, tags: Iterable[tuple[str, str | None]] = ()) -> Event:
    """A stand-in for a padded event, with this content and those of these tags that have a value.

    It keeps its first few `g` tags, and the store adds that of the game which loads it. It keeps its
    proof of work too, which may list a host.
    """
    kept: list[Tag] = [[name, value] for name, value in tags if value]
    game_ids = [value for value in event.tag_values("g") if _GAME_ID.fullmatch(value)]
    kept += [["g", game_id] for game_id in game_ids[:_MAX_ABRIDGED_GAMES]]
    work = committed_work(event)
    if work:
        kept.append(["nonce", "", str(work)])
    return Event(event.id, event.pubkey, event.created_at, event.kind, kept, content, "")
