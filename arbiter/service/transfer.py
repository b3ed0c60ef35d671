"""Export and import. An export is JSON Lines:

    {"arbiter_export": 1, "pubkey", "source", "witness", "dispute_wait_s", "listed_hosts"}
    {…an event…, "seen"}            for each event
    {"signed_ruling": {…}}          for each ruling that we have signed, sent or not
    {"end_of_export": <events>}     so that a file that was cut short is noticed

`seen` is our own testimony, so only an export of this arbiter's restores it. Any other file gives events.
"""

import time
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from arbiter.errors import ArbiterError
from arbiter.files import EXPORT_VERSION, Contents
from engine import jsontext
from engine.events import is_genuine
from workers import backup
from workers.store import Policy, Store, archive, outbox
from workers.store.outbox import Signed


class Imported(NamedTuple):
    read: int
    new: int
    with_seen: bool


def export_lines(store: Store, on_progress: Callable[[int], None]) -> Iterator[str]:
    head = {"arbiter_export": EXPORT_VERSION, "pubkey": store.meta("pubkey"), "source": store.meta("source")}
    yield jsontext.dumps(head | msgspec.structs.asdict(store.policy()))
    count = 0
    for batch in archive.scan(store):
        for event, seen in batch:
            yield jsontext.dumps(msgspec.structs.asdict(event) | ({} if seen is None else {"seen": seen}))
        count += len(batch)
        on_progress(len(batch))
    for ruling in outbox.all_signed(store):
        yield jsontext.dumps({"signed_ruling": ruling})
    yield jsontext.dumps({"end_of_export": count})


def import_contents(store: Store, contents: Contents, on_progress: Callable[[int], None]) -> Imported:
    """Store what one verified file holds."""
    events = [event for batch in contents.batches for event in batch.events]
    export = contents.export
    if export and export.source == "loopback" and store.meta("source") == "public":
        raise ArbiterError("this export holds trial games from loopback relays: import it into another store")
    if export and export.source:
        store.note_source(loopback=export.source == "loopback")
    is_ours = export is not None and store.meta("pubkey") in (None, export.pubkey)
    seen = (is_ours and contents.loose.terms.seen) or {}
    if export and is_ours:
        _restore_identity(store, contents)

    sighted = sorted(((event, seen.get(event.id)) for event in events), key=backup.reading_order)
    new = 0
    for _, stage in groupby(sighted, backup.reading_order):
        batch = list(stage)
        new += backup.restore_events(store, batch, time.time(), trusted=is_ours)
        if not is_ours:  # The limits give room by who the players are, which only a verdict knows.
            backup.judge_waiting(store, time.time, lambda _: None)
        on_progress(len(batch))
    return Imported(len(events), new, is_ours)


def _restore_identity(store: Store, contents: Contents) -> None:
    assert contents.export
    terms = contents.loose.terms
    rulings = [_ruling(value, contents.export.pubkey) for value in contents.export.signed_rulings]
    if store.meta("pubkey") is None:
        store.set_policy(Policy(terms.witness, int(terms.dispute_wait_s), terms.listed_hosts), time.time())
    if contents.export.pubkey:
        store.claim_for(contents.export.pubkey)
    for ruling in rulings:
        backup.restore_ruling(store, ruling)


def _ruling(value: Any, pubkey: str | None) -> Signed:
    try:
        ruling = msgspec.convert(value, Signed)
    except msgspec.ValidationError as error:
        raise ArbiterError(f"the export has a malformed signed ruling: {error}") from None
    if (
        ruling.event.pubkey != pubkey
        or not is_genuine(ruling.event)
        or ruling.game != f"gomoku/{ruling.event.tag('g')}"
    ):
        raise ArbiterError("the export has a ruling that its arbiter did not sign")
    return ruling
