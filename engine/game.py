"""What a game type gives the pipeline, so that the watcher, the store and the queue know none by name.

Events are filed under *topics*, strings such as `gomoku/<match id>`. A game's `game_ref` is also its
home topic, and the event that opens the game is filed there. A game may read further topics, which it
names from what its home topic holds.
"""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import msgspec

from engine.events import Event, Filter, is_hex32
from engine.evidence import Evidence
from engine.inbox import Inbox
from engine.ratings.rules import RatingRules
from engine.selection import Crowd, Selection, select_all

ProfileNames = Callable[[str], Sequence[str]]
"""Gives the names in a key's profile."""
ANYBODY = "*"
"""Stands for every key, among those whose events we may lack."""


def signers_in(loss_names: Iterable[str]) -> list[str]:
    """The keys that some losses name at their end, with `ANYBODY` for any loss that names none."""
    last_words = (name.rpartition(" ")[2] for name in loss_names)
    return sorted({word if is_hex32(word) else ANYBODY for word in last_words})


class DetectorsDiffer(Exception):
    """Two implementations of one rule disagree, so one of them is wrong, and nothing may be signed."""


class Filing(msgspec.Struct, frozen=True, gc=False):
    """Where an event belongs."""

    topic: str
    opens: bool = False
    """It opens the game whose `game_ref` is the topic."""


class NarrowRead(NamedTuple):
    """What to ask a relay for, when a topic has too much junk to read whole."""

    members: Sequence[str]
    """Everything that these keys signed is read."""
    entry_filters: Sequence[Filter] = ()
    """The strangers' events that could change who the members are."""
    entry_closes_at: float = math.inf
    """Such an event changes nothing if its `seen` is after this."""


class PublicPart(NamedTuple):
    """A game's evidence, less the events on which nothing that we serve may depend."""

    evidence: Evidence
    disclosure: bytes | None = None
    """What tells the secret events that would be part of it from the rest. None if none would."""


class TopicType(NamedTuple):
    """How topics with one prefix are read and judged. The functions get a topic's name less the prefix."""

    filters: Callable[[Sequence[str]], list[Filter]]
    broadcast: bool = True
    """Its kinds are in the game type's `STAGES`. Other topics are read only for a game that asks."""
    pushed: bool = False
    """Not broadcast, yet worth a live subscription of its own."""
    max_pages: int | None = None
    """A search and not a record: stop after this many pages."""
    select: Callable[[Crowd], Selection] = select_all
    is_any_disclosed: Callable[[bytes, Sequence[Event]], bool] | None = None
    """For a *secret* topic: whether a game with this disclosure may get one of these new events. Only then
    is it judged again. Even a small one is selected from, or it would show which event made it large."""
    abridge: Callable[[Event], Event] | None = None
    """Cuts a padded event down to what the judge reads."""
    narrow_read: Callable[[str, Evidence], NarrowRead] | None = None
    """Without it, a narrow read is of the members that the last verdict named."""
    public_part: Callable[[str, Evidence], PublicPart] | None = None
    """For the home topic of a game that reads a secret one."""
    hold_back: Callable[[Any, Callable[[], float]], Any] | None = None
    """For a home topic. It gets the verdict, and can ask up to when every relay has been read. If an unread
    event could overturn an accusation, it gives the verdict to show meanwhile, and otherwise None."""
    names_in: Callable[[Event], dict[str, str]] | None = None
    """For a topic that stands for a player: the names that an event gives it, as searches compare."""


class Quota(msgspec.Struct, frozen=True):
    """Of the games in `owner_list`, only the newest few stand in `shared_lists`."""

    owner_list: str
    shared_lists: list[str]


class InboxPlace(msgspec.Struct, frozen=True):
    """Where a game stands in the inbox of a player from whom it may need something."""

    pubkey: str
    source: str
    """What put it there, such as one signature of the player's. Only a few games of a source are shown."""
    joined_at: int
    """The sources with the latest are shown."""
    rank: float = 0
    """Within a source, the games with the lowest are shown."""


class Outline(msgspec.Struct, frozen=True, kw_only=True):
    """What the pipeline needs to know of a verdict."""

    status: str
    progress: str
    """Changes when play moves on."""
    settled: bool
    """Nothing more is expected, so the relays need not be asked again."""
    is_played: bool = True
    """If it is not, a store that is short of room may shed it."""
    members: list[str]
    """The keys whose events are read, if one of its topics is crowded."""
    judge_at: int | None = None
    """When the verdict changes by itself."""
    may_be_cleared: bool = False
    """A late event of a shared topic could lift what the verdict holds against somebody."""
    lists: list[str]
    """The lists that show the game, such as `matches` and `matches/status/open`."""
    quota: Quota | None = None
    listed_at: int
    """Its place in those lists, newest first."""
    listed_apart: dict[str, int] = {}
    """Its place in those of them that go by another date."""
    inbox_places: list[InboxPlace] = []
    lookups: list[str] = []
    """Topics to read after each change of status, such as the players' profiles."""
    names: dict[str, str] = {}
    """For some of those topics, the name that the player gave in this game, as a search compares it."""
    shown_pubkeys: list[str] = []
    """The keys that the game's page shows in short, so that a search can find them."""
    ruling_due: int | None = None
    disputer: str | None = None
    race: str | None = None
    """Changes with the number of rulings on a dispute, and with the winner."""
    ruling: str | None = None
    ruled_by: str | None = None
    """The id of the ruling that settled it, and that ruling's signer."""


class GameType(Protocol):
    """Each game type's `pipeline` module has these names."""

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

    def verdict(self, game_id: str, evidence: Evidence, *, compiled: bool = False) -> Any:
        """A struct with a one-sentence `summary`, or None if no such game has been opened.

        The workers ask for it `compiled`, and everyone else gives the second opinion in plain Python.
        """

    def for_store(self, verdict: Any, *, is_cut: bool, unread: Container[str]) -> Any:
        """The verdict as a running arbiter shows it: of a bounded size, and allowing for what it lacks.

        `is_cut` is the selection's. `unread` has the keys whose own flood may have hidden events from us.
        """

    def warm_up(self) -> None:
        """Load whatever `verdict` compiles, so that no game waits for that."""

    def outline(self, verdict: Any) -> Outline: ...

    def opener(self, verdict: Any) -> str:
        """The pubkey that opened the game."""

    def without_words_of(self, verdict: Any, hidden: Container[str], names_of: ProfileNames) -> Any:
        """The verdict, less every name, speech and note that one of these keys wrote."""

    def inbox(self, verdict: Any, pubkey: str, now: int, dispute_wait_s: int) -> Inbox:
        """What is due from one player, as far as anybody may know it."""
