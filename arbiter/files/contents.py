"""Sorting the JSON values of some files into batches of events.

A bundle is a batch of its own. All other events, from all files together, make one more batch. A bad
value is skipped and counted.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec

from arbiter.errors import ArbiterError
from arbiter.files.batch import Batch, Terms
from arbiter.files.export_format import Export, HiddenPubkeys, check_export_version
from arbiter.files.scanning import json_values
from arbiter.files.signatures import drop_forged
from engine import jsontext
from engine.events import MAX_DATE, BadEvent, Event, parse

Shape = TypeVar("Shape")


class Contents:
    """What has been read so far. Call `verify` before using the batches."""

    def __init__(self) -> None:
        self.loose = Batch()
        self.bundles: list[Batch] = []
        self.by_file: dict[str, list[Event]] = {}
        self.skipped: Counter[str] = Counter()
        """By cause."""
        self._first_problem: BadEvent | None = None
        """Of the file that is being read."""
        self._first_skipped: BadEvent | None = None
        self.export: Export | None = None
        self.hidden: HiddenPubkeys = {}
        """From all the exports."""
        self._in_export = False

    @property
    def batches(self) -> list[Batch]:
        return [*self.bundles, self.loose]

    def read(self, name: str, text: str) -> None:
        """Take in one file. Raises ArbiterError if it has none."""
        self._in_export = False
        self._first_problem = None
        try:
            found = self._take_each(json_values(text))
        except ArbiterError as error:
            raise ArbiterError(f"cannot use {name}: {error}") from None
        if self._in_export:
            raise ArbiterError(f"{name} is an export that was cut short: its last line is missing")
        if not found and not self.export:
            raise ArbiterError(
                f"{name} holds no events" + (f" ({self._first_problem})" if self._first_problem else "")
            )
        self.by_file[name] = found

    def verify(self, on_progress: Callable[[int], None] = lambda _: None, threads: int = 1) -> None:
        """Drop the forged events."""
        for error in drop_forged(self.batches, on_progress, threads):
            self._skip(error)

    def skipped_note(self) -> str | None:
        causes = ", ".join(f"{count} {cause}" for cause, count in self.skipped.most_common())
        note = f"Skipped {self.skipped.total()}: {causes} (first: {self._first_skipped})."
        return note if self.skipped else None

    def _take_each(self, values: Iterable[Any]) -> list[Event]:
        found = []
        for value in values:
            try:
                found += self._take(value)
            except BadEvent as error:
                self._skip(error)
        return found

    def _take(self, value: Any) -> list[Event]:
        match value:
            case jsontext.BadJson():
                raise BadEvent(f"not JSON: {value}")
            case {"sig": _}:
                event = parse(value)
                if self._in_export:
                    self._note_moments(event, value)
                self.loose.events.append(event)
                return [event]
            case {"arbiter_export": version}:
                check_export_version(version)
                moments = {"seen": self.loose.terms.seen or {}, "arrived": self.loose.terms.arrived or {}}
                self.loose.terms = _convert({**value, **moments}, Terms)
                self.export, self._in_export = _convert(value, Export), True
            case {"signed_ruling": ruling} if self.export and self._in_export:
                self.export.signed_rulings.append(ruling)
            case {"abridged": {"event": dict(fields)} as held} if self.export and self._in_export:
                event = msgspec.structs.replace(parse(fields | {"sig": "0" * 128}), sig="")
                self._note_moments(event, held)
                self.export.abridged.append(event)
            case {"losses": dict(losses)} if self.export and self._in_export:
                self.export.losses |= _convert(losses, dict[str, dict[str, Any]])
            case {"hidden": dict(hidden)} if self._in_export:
                self.hidden |= _convert(hidden, HiddenPubkeys)
            case {"end_of_export": _} if self.export and self._in_export:
                self._in_export = False
            case {"events": list(values)}:
                self.bundles.append(Batch(self._parse_all(values), _convert(value, Terms)))
                return self.bundles[-1].events
            case [str(), *_]:
                return self._take([value])
            case list(values) if any(map(_is_bundle_or_export, values)):  # As `jq -s` wraps a file.
                return self._take_each(values)
            case list(values):
                events = self._parse_all(_unframed(values))
                self.loose.events += events
                return events
            case _:
                raise BadEvent("malformed event: not an event, a frame or a bundle")
        return []

    def _note_moments(self, event: Event, line: dict[str, Any]) -> None:
        terms = self.loose.terms
        for name, moments in ("seen", terms.seen), ("arrived", terms.arrived):
            moment = line.get(name)
            if moments is None or moment is None:
                continue
            if type(moment) not in (int, float) or not 0 <= moment <= MAX_DATE:
                raise ArbiterError(f"the `{name}` of event {event.id} is not a time in seconds")
            moments[event.id] = moment

    def _parse_all(self, values: list[Any]) -> list[Event]:
        events = []
        for value in values:
            try:
                events.append(parse(value))
            except BadEvent as error:
                self._skip(error)
        return events

    def _skip(self, error: BadEvent) -> None:
        self._first_problem = self._first_problem or error
        self._first_skipped = self._first_skipped or error
        self.skipped[str(error).partition(":")[0].removesuffix(" event")] += 1


def _is_bundle_or_export(value: Any) -> bool:
    return isinstance(value, dict) and ("events" in value or "arbiter_export" in value)


def _unframed(values: list[Any]) -> list[Any]:
    """Each relay frame replaced by the event that it carries, if it carries one."""
    inner = []
    for value in values:
        match value:
            case ["EVENT", *_, event]:
                inner.append(event)
            case ["EOSE" | "NOTICE" | "OK" | "CLOSED" | "AUTH", *_]:
                pass
            case _:
                inner.append(value)
    return inner


def _convert(value: dict[str, Any], shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert({name: field for name, field in value.items() if field is not None}, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ArbiterError(f"a bundle or export has a bad field: {error}") from None
