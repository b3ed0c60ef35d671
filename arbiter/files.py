"""Reading the files that people give us: events, arrays, relay frames, bundles and our own exports.

A file is a sequence of JSON values, on one line each or spread over many. A bundle is judged on its
own. All other events, from all files together, make one more batch. A bad value is skipped and
counted, and reading goes on at the next line that starts one.
"""

import io
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from engine import games, jsontext
from engine.events import MAX_DATE, BadEvent, Event, parse, verify
from engine.evidence import DAY_S, Evidence

MAX_FILE_CHARACTERS = 2**31
MAX_BROKEN_VALUES = 1000
EXPORT_VERSION = 1

_NEXT_VALUE = re.compile(r"[^\s\ufeff]")  # Files joined by `cat` keep their BOMs.
_NEXT_LINE_WITH_A_VALUE = re.compile(r"\n(?=\ufeff?[\[{])")
_CHUNK = 500
_PIECE = 2**24

Shape = TypeVar("Shape")
Seconds = Annotated[float, msgspec.Meta(ge=0, le=MAX_DATE)]


class Terms(msgspec.Struct):
    """What a bundle, or the first line of an export, says beside its events."""

    id: str | None = None
    game: str | None = None
    host: str | None = None
    now: Seconds | None = None
    seen: dict[str, Seconds | None] | None = None
    dispute_wait_s: Seconds = DAY_S
    listed_hosts: list[str] = []
    witness: bool = True

    def wants(self, key: str) -> bool:
        """Whether a game is the one that the bundle names, if it names one."""
        *_, host, game_id = key.split("/")
        wanted = self.id or (None if self.game in games.GAMES and self.game != game_id else self.game)
        if self.host and key.count("/") > 1 and nip19.to_hex(self.host) != host:
            return False
        return not wanted or wanted == game_id or (key.count("/") == 1 and _as_hex(wanted) == game_id)


class Export(msgspec.Struct):
    """What an export holds beside its events and terms."""

    pubkey: str | None = None
    source: str | None = None
    signed_rulings: list[Any] = []


class Batch(msgspec.Struct):
    events: list[Event] = []
    terms: Terms = msgspec.field(default_factory=Terms)

    def evidence_by_game(self, now: int | None, clock_now: int) -> Iterator[tuple[str, Evidence]]:
        """`now` is the user's choice, which comes before the bundle's, and that before the clock's."""
        terms = self.terms
        seen = (terms.witness and terms.seen) or {}
        now = now if now is not None else int(clock_now if terms.now is None else terms.now)
        for key, events in games.group_by_game(self.events):
            if terms.wants(key):
                sightings = {event.id: at for event in events if (at := seen.get(event.id)) is not None}
                yield key, Evidence(events, now, sightings, int(terms.dispute_wait_s), terms.listed_hosts)

    def verdicts(self, now: int | None, clock_now: int) -> Iterator[Any]:
        for key, evidence in self.evidence_by_game(now, clock_now):
            game, game_id = games.split_key(key)
            if verdict := game.verdict(game_id, evidence):
                yield verdict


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
        self._in_export = False

    @property
    def batches(self) -> list[Batch]:
        return [*self.bundles, self.loose]

    def read(self, name: str, text: str) -> None:
        """Take in one file. Raises ArbiterError if it has none."""
        self._in_export = False
        found: list[Event] = []
        self._first_problem = None
        try:
            for value in _values(text):
                try:
                    found += self._take(value)
                except BadEvent as error:
                    self._skip(error)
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
        """Drop forged events. coincurve releases the GIL, so threads share the work."""
        chunks = [
            (batch, batch.events[at : at + _CHUNK])
            for batch in self.batches
            for at in range(0, len(batch.events), _CHUNK)
        ]
        for batch in self.batches:
            batch.events = []
        with ThreadPoolExecutor(threads) as pool:
            try:
                checked = pool.map(_check, (events for _, events in chunks))
                for (batch, events), (genuine, errors) in zip(chunks, checked, strict=True):
                    batch.events += genuine
                    for error in errors:
                        self._skip(error)
                    on_progress(len(events))
            finally:
                pool.shutdown(cancel_futures=True)

    def skipped_note(self) -> str | None:
        causes = ", ".join(f"{count} {cause}" for cause, count in self.skipped.most_common())
        note = f"Skipped {self.skipped.total()}: {causes} (first: {self._first_skipped})."
        return note if self.skipped else None

    def _take(self, value: Any) -> list[Event]:
        match value:
            case jsontext.BadJson():
                raise BadEvent(f"not JSON: {value}")
            case {"sig": _}:
                event = parse(value)
                if (
                    self._in_export
                    and isinstance(seen := value.get("seen"), int | float)
                    and 0 <= seen <= MAX_DATE
                ):
                    assert self.loose.terms.seen is not None
                    self.loose.terms.seen[event.id] = seen
                self.loose.events.append(event)
                return [event]
            case {"arbiter_export": version}:
                _check_export_version(version)
                self.loose.terms = _convert({**value, "seen": self.loose.terms.seen or {}}, Terms)
                self.export, self._in_export = _convert(value, Export), True
            case {"signed_ruling": ruling} if self.export and self._in_export:
                self.export.signed_rulings.append(ruling)
            case {"end_of_export": _} if self.export and self._in_export:
                self._in_export = False
            case {"events": list(values)}:
                self.bundles.append(Batch(self._parse_all(values), _convert(value, Terms)))
                return self.bundles[-1].events
            case ["EVENT", *_, dict(inner)] if "sig" in inner:
                return self._take(inner)
            case ["EOSE" | "NOTICE" | "OK" | "CLOSED" | "AUTH", *_]:
                pass
            case list(values) if not (values and isinstance(values[0], str)):
                events = self._parse_all(values)
                self.loose.events += events
                return events
            case _:
                raise BadEvent("malformed event: not an event, a frame or a bundle")
        return []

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


def open_text(name: str) -> io.TextIOWrapper:
    """A file, or standard input for `-`."""
    try:
        return io.TextIOWrapper(sys.stdin.buffer if name == "-" else Path(name).open("rb"), "utf-8-sig")
    except OSError as error:
        raise ArbiterError(f"cannot read {name}: {error.strerror}") from None


def read_text(name: str) -> str:
    try:
        with open_text(name) as file:
            pieces = list(islice(iter(lambda: file.read(_PIECE), ""), MAX_FILE_CHARACTERS // _PIECE + 1))
    except UnicodeDecodeError:
        raise ArbiterError(f"cannot read {name}: it is not UTF-8 text; save it as UTF-8") from None
    if len(pieces) * _PIECE > MAX_FILE_CHARACTERS:
        raise ArbiterError(f"cannot read {name}: it is over 2 GiB; split it")
    return "".join(pieces)


def _check_export_version(version: object) -> None:
    if version != EXPORT_VERSION:
        raise ArbiterError(f"this export has format {version}, not {EXPORT_VERSION}: upgrade commons-arbiter")


def _values(text: str) -> Iterator[Any]:
    """Each JSON value, or the BadJson that stands in its place."""
    at = broken = 0
    while start := _NEXT_VALUE.search(text, at):
        try:
            if text[start.start()] not in "[{":
                raise jsontext.BadJson("expected an object or an array")
            broken += 1
            value, at = jsontext.loads_from(text, start.start())
            broken -= 1
        except jsontext.BadJson as error:
            if broken > MAX_BROKEN_VALUES:  # Each costs a pass over the text, to find its line number.
                raise ArbiterError(
                    f"over {MAX_BROKEN_VALUES} values are not JSON, the last: {error}"
                ) from None
            resumed = _NEXT_LINE_WITH_A_VALUE.search(text, start.start())
            value, at = error, resumed.end() if resumed else len(text)
        yield value


def _convert(value: dict[str, Any], shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert({name: field for name, field in value.items() if field is not None}, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ArbiterError(f"a bundle or export has a bad field: {error}") from None


def _as_hex(text: str) -> str | None:
    try:
        return nip19.to_hex(text)
    except ArbiterError:
        return None


def _check(events: Sequence[Event]) -> tuple[list[Event], list[BadEvent]]:
    genuine, errors = [], []
    for event in events:
        try:
            verify(event)
            genuine.append(event)
        except BadEvent as error:
            errors.append(error)
    return genuine, errors
