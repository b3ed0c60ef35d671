"""A ruling's `seen` tags: writing one, reading them, and the evidence that they describe (W4).

    ["seen", <id>, ""]                    the arbiter had the event, and did not see it arrive
    ["seen", <id>, <seen>]                a relay pushed it
    ["seen", <id>, <seen>, <arrived>]     it came from a read

Anyone can sign a ruling, so a tag that is not in one of these forms is passed over, and of several
tags for one event the first counts.
"""

import math
import re
from collections.abc import Iterable

import msgspec

from engine.events import MAX_DATE, Event, Tag, is_hex32
from engine.evidence import Evidence

_SECONDS = re.compile(r"[0-9]{1,12}(\.[0-9]{1,20})?")


def seen_tag(event_id: str, evidence: Evidence) -> list[str]:
    if event_id not in evidence.seen:
        return ["seen", event_id, ""]
    tag = ["seen", event_id, repr(evidence.seen[event_id])]
    if event_id in evidence.arrived:
        tag.append(repr(evidence.arrived[event_id]))
    return tag


def has_seen_tags(ruling: Event) -> bool:
    return any(tag and tag[0] == "seen" for tag in ruling.tags)


class SeenTags:
    """What the signer of one ruling says that it saw."""

    def __init__(self, ruling: Event) -> None:
        self.ruling = ruling
        self.listed: set[str] = set()
        self.seen: dict[str, float] = {}
        self.arrived: dict[str, float] = {}
        for tag in ruling.tags:
            self._read(tag)
        latest = max([ruling.created_at, *self.seen.values(), *self.arrived.values()])
        self.unlisted_seen = math.nextafter(latest, math.inf)
        """The `seen` of every other event: after all the listed ones, and not before the ruling's date."""

    def evidence_on(self, events: Iterable[Event], base: Evidence) -> Evidence:
        """These events, with the times that the tags give them in place of `base`'s."""
        events = list(events)
        unlisted = {event.id: self.unlisted_seen for event in events if event.id not in self.listed}
        return msgspec.structs.replace(base, events=events, seen=self.seen | unlisted, arrived=self.arrived)

    def _read(self, tag: Tag) -> None:
        if len(tag) < 3 or tag[0] != "seen":
            return
        event_id, times = tag[1], tag[2:4]
        if not is_hex32(event_id) or event_id in self.listed:
            return
        if times[0] == "":
            self.listed.add(event_id)
            return
        seen, arrived = _seconds(times[0]), _seconds(times[-1])
        if seen is None or arrived is None:
            return
        self.listed.add(event_id)
        self.seen[event_id] = seen
        if len(times) == 2:
            self.arrived[event_id] = arrived


def _seconds(value: object) -> float | None:
    if isinstance(value, str) and _SECONDS.fullmatch(value) and float(value) <= MAX_DATE:
        return float(value)
    return None
