"""What a game gives the pipeline, so that the watcher, the store and the queue know no game by name.

Events are filed under *topics*, strings such as `gomoku/<match id>`. A game's key is also its home
topic, and the event that opens the game is filed there. A game may read further topics, which it
names from what its home topic holds.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import msgspec

from engine.events import Event, Filter
from engine.evidence import Evidence
from engine.ratings.rules import RatingRules


class Filing(NamedTuple):
    """Where an event belongs."""

    topic: str
    slot: str
    """Its class among its author's events. On a crowded topic, spam fills only its own slot."""
    opens: bool = False
    """It opens the game whose key is the topic."""
    decisive: bool = False
    """Its author could gain by its absence, so a ruling must know if one was turned away."""


class TopicType(NamedTuple):
    """How to ask a relay for topics with one prefix."""

    filters: Callable[[Sequence[str]], list[Filter]]
    """From the topics' names, less the prefix."""
    broadcast: bool = True
    """Its kinds are in the game's `stages`. Other topics are read and kept only for a game that asks."""
    pushed: bool = False
    """Not broadcast, yet worth a live subscription of its own."""
    max_pages: int | None = None
    """A search and not a record: stop after this many pages."""


class Outline(msgspec.Struct, frozen=True, kw_only=True):
    """What the pipeline needs to know of a verdict."""

    status: str
    progress: str
    """Changes when play moves on."""
    settled: bool
    """Nothing more is expected, so the relays need not be asked again."""
    members: list[str]
    """Keys whose events have room of their own on a crowded topic."""
    entry_filters: list[Filter] = []
    """On a crowded topic, the strangers' events that could change who the members are."""
    next_look: int | None = None
    """When the verdict changes by itself."""
    lists: list[str]
    """The lists that show the game, such as `matches` and `matches/status/open`."""
    listed_at: int
    """Its place in those lists, newest first."""
    lookups: list[str] = []
    """Topics to read once at each change of status, such as the players' profiles."""
    ruling_due: int | None = None
    disputer: str | None = None
    ruled_by: str | None = None


class Game(Protocol):
    """Each game's `pipeline` module has these names."""

    @property
    def NAME(self) -> str: ...

    @property
    def STAGES(self) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
        """Kinds in the order to read them: those that open a game, those that join one, the rest."""

    @property
    def ALERT_KINDS(self) -> tuple[int, ...]:
        """Kinds that somebody waits for an answer to."""

    @property
    def TOPIC_TYPES(self) -> Mapping[str, TopicType]: ...

    @property
    def RATING(self) -> RatingRules: ...

    def filings(self, event: Event) -> list[Filing]: ...

    def further_topics(self, game_id: str, home: Sequence[Event]) -> list[str]: ...

    def verdict(self, game_id: str, evidence: Evidence) -> Any:
        """A struct with a one-sentence `summary`, or None if no such game has been opened."""

    def outline(self, verdict: Any) -> Outline: ...
