"""One game's events, sorted into what the host announced and what the players sent (V1)."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Generic, NamedTuple, Self, TypeVar

from engine.events import MAX_DATE, Event
from engine.evidence import BEFORE_ALL, TOLERANCE_S, Evidence, Witness
from engine.nip04 import DM
from engine.werewolf.ballots import BallotBox, Window
from engine.werewolf.messages import (
    Cancel,
    End,
    Message,
    Open,
    PhaseStart,
    Result,
    Reveal,
    Start,
    Unreadable,
    read_announcement,
    type_of,
)
from engine.werewolf.protocol import ANNOUNCEMENT, PHASE_S, SIGN_UP, TABLE_KINDS, Phase

M = TypeVar("M", covariant=True)


class Said(NamedTuple, Generic[M]):
    """A message, with the event that carried it."""

    event: Event
    time: int
    says: M

    @property
    def id(self) -> str:
        return self.event.id


class Record:
    def __init__(
        self,
        host: str,
        game_id: str,
        events: list[Event],
        read: list[Said[Message | Unreadable]],
        seen: dict[str, float],
    ) -> None:
        self.host, self.id = host, game_id
        opens = [said for said in read if type_of(said.says) == "open"]
        first = min(opens or read, key=lambda said: (seen.get(said.id, BEFORE_ALL), said.time, said.id)).event
        self.witness = Witness(seen, first)
        timed = (said._replace(time=self.witness.time(said.event)) for said in read)
        self.announcements = sorted(timed, key=lambda said: (said.time, said.id))

        self.opening = self.first_of_type("open")
        self.settings = self.opening.says if self.opening and isinstance(self.opening.says, Open) else None
        self.start, self.end = self._first(Start), self._first(End)
        self.reveal, self.cancel = self._first(Reveal), self._first(Cancel)
        self.phases = {phase: saids[0] for phase, saids in by_phase(self.all(PhaseStart)).items()}
        self.results = {phase: saids[0] for phase, saids in by_phase(self.all(Result)).items()}
        self.players = list(dict.fromkeys(self.start.says.players)) if self.start else []
        self.dm_pubkey = next((key for key, _ in self.dm_keys), None)

        self.dms = [e for e in events if e.kind == DM and self.dm_pubkey in (e.pubkey, e.tag("p"))]
        if not self._dms_were_served():
            hidden = {dm.id for dm in self.dms}
            self.witness = Witness({id_: at for id_, at in seen.items() if id_ not in hidden}, first)
        self.table_events = self.witness.in_order(
            event for event in events if event.kind in TABLE_KINDS and game_id in event.tag_values("g")
        )

    @classmethod
    def of(cls, host: str, game_id: str, evidence: Evidence) -> Self | None:
        """None if this host has announced nothing under this id."""
        events = list({e.id: e for e in evidence.events if not evidence.is_far_future(e)}.values())
        read: list[Said[Message | Unreadable]] = []
        for event in events:
            if event.kind == ANNOUNCEMENT and event.pubkey == host and game_id in event.tag_values("g"):
                message = read_announcement(event)
                if message is not None:
                    read.append(Said(event, event.created_at, message))
        return cls(host, game_id, events, read, evidence.seen) if read else None

    def all(self, shape: type[M]) -> list[Said[M]]:
        """The readable announcements of one type, earliest first."""
        return [
            Said(event, time, says) for event, time, says in self.announcements if isinstance(says, shape)
        ]

    def first_of_type(self, name: str) -> Said[Message | Unreadable] | None:
        """Readable or not."""
        return next((said for said in self.announcements if type_of(said.says) == name), None)

    @property
    def dm_keys(self) -> list[tuple[str, str]]:
        """Each DM key that was named, with the announcement's id. The `start`'s comes first."""
        naming: list[Said[Start | Open | Reveal]] = [*self.all(Start), *self.all(Open), *self.all(Reveal)]
        return [(said.says.dm_pubkey, said.id) for said in naming if said.says.dm_pubkey]

    @cached_property
    def sign_ups(self) -> dict[str, Event]:
        """Each key's earliest that counts, in order. A seated player's counts whenever it was sent (V11)."""
        opens = self.opening.time if self.opening else 0
        closes = self.start.time if self.start else math.inf
        if self.settings and self.settings.signup_deadline is not None:
            closes = min(closes, self.settings.signup_deadline)
        sent = [event for event in self.table_events if event.kind == SIGN_UP]
        timely = [event for event in sent if opens <= self.witness.time(event) <= closes]
        seated = set(self.players)
        chosen: dict[str, Event] = {}
        for event in timely + [event for event in sent if event.pubkey in seated]:
            chosen.setdefault(event.pubkey, event)
        return {event.pubkey: event for event in self.witness.in_order(chosen.values())}

    @cached_property
    def night_first(self) -> bool:
        """Either may come first (V3): the order that fits the times, else the one with fewer holes."""
        if self.shows_first_phase:
            return self._steps_back(night_first=True) < self._steps_back(night_first=False)
        return self._last_place(night_first=True) <= self._last_place(night_first=False)

    @cached_property
    def shows_first_phase(self) -> bool:
        """Whether the times of the phases tell if a night or a day came first."""
        return self._steps_back(night_first=True) != self._steps_back(night_first=False)

    @cached_property
    def sequence(self) -> list[Phase]:
        """The phases that were begun or closed, in the order of play."""
        return self._in_order(self.night_first)

    def first_word_on(self, phase: Phase) -> Said[PhaseStart | Result]:
        """The start of a phase in `sequence`, or its result if the start is lost."""
        return self.phases.get(phase) or self.results[phase]

    def window(self, phase: Phase) -> Window | None:
        began, result = self.phases.get(phase), self.results.get(phase)
        if began is None:
            return None
        deadline = began.says.deadline
        if deadline is None:
            length_s = self.settings.phase_secs if self.settings else PHASE_S
            deadline = min(began.event.created_at + length_s, MAX_DATE)
        if result is None:
            return Window(began.time, deadline)
        return Window(began.time, deadline, result.time, self.witness.seen(result.event))

    @property
    def running(self) -> tuple[Phase, Window] | None:
        """The phase that has begun and has no result yet."""
        if not self.sequence or self.sequence[-1] in self.results or self.end or self.cancel or self.reveal:
            return None
        window = self.window(self.sequence[-1])
        return (self.sequence[-1], window) if window else None

    def ballots(self, keys: Mapping[str, bytes]) -> BallotBox:
        """The votes, and the night actions that these players' conversation keys open."""
        bare_abstain = bool(self.settings and self.settings.bare_abstain)
        return BallotBox(
            self.id, self.table_events + self.dms, self.witness, self.dm_pubkey, bare_abstain, keys
        )

    def _first(self, shape: type[M]) -> Said[M] | None:
        return next(iter(self.all(shape)), None)

    def _in_order(self, night_first: bool) -> list[Phase]:
        return sorted({*self.phases, *self.results}, key=lambda phase: phase.place(night_first))

    def _steps_back(self, night_first: bool) -> int:
        """How often time would run backwards, had the phases come in this order."""
        times = [self.first_word_on(phase).time for phase in self._in_order(night_first)]
        return sum(earlier > later for earlier, later in pairwise(times))

    def _last_place(self, night_first: bool) -> int:
        return max((phase.place(night_first) for phase in (*self.phases, *self.results)), default=0)

    def _dms_were_served(self) -> bool:
        """V7: where relays withhold DMs, the moment at which we got one says nothing of when it was sent."""
        first_result = self._first(Result)
        return first_result is not None and any(
            BEFORE_ALL < self.witness.seen(dm) <= dm.created_at + TOLERANCE_S
            and self.witness.seen(dm) < self.witness.seen(first_result.event)
            for dm in self.dms
            if dm.pubkey == self.dm_pubkey
        )


P = TypeVar("P", PhaseStart, Result)


def by_phase(saids: Iterable[Said[P]]) -> dict[Phase, list[Said[P]]]:
    groups = defaultdict(list)
    for said in saids:
        phase = Phase.named(said.says.phase)
        if phase:
            groups[phase].append(said)
    return groups
