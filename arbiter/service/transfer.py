"""Export and import. An export is JSON Lines:

    {"arbiter_export": 1, "pubkey", "former_pubkeys", "source", "may_shed", …the policy…}
    {…an event…, "seen", "arrived"} for each event
    {"abridged": {…}}               for each event of which we kept only what a judge reads
    {"losses": {…}}                 if events that could count were dropped
    {"hidden": {<pubkey>: <since>}} for each key that the operator has hidden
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
from arbiter.files.batch import Terms
from arbiter.files.export_format import Export
from engine import jsontext
from engine.admission import MAX_NAMED_GAMES, Held
from engine.events import Event, is_genuine, is_hex32
from workers import backup
from workers.store import Policy, Store, archive, hidden, outbox, own_keys
from workers.store.connection import in_batches
from workers.store.outbox import Signed

_PROGRESS_EVERY = 5000


class Imported(NamedTuple):
    read: int
    new: int
    with_seen: bool
    unwitnessed: int = 0
    """Events that have a `seen` in the file, and that the store already held without one."""


def export_lines(store: Store, on_progress: Callable[[int], None]) -> Iterator[str]:
    head: dict[str, object] = {
        "arbiter_export": EXPORT_VERSION,
        "pubkey": store.meta("pubkey"),
        "source": store.meta("source"),
        "may_shed": True,
    }
    if own_keys.former(store):
        head["former_pubkeys"] = own_keys.former(store)
    yield jsontext.dumps(head | msgspec.structs.asdict(store.policy()))
    count = 0
    for batch in archive.scan(store):
        yield from map(_event_line, batch)
        count += len(batch)
        on_progress(len(batch))
    for topic, losses in archive.all_losses(store).items():
        yield jsontext.dumps({"losses": {topic: losses}})
    for pubkey, since in sorted(hidden.pubkeys(store).items()):
        yield jsontext.dumps({"hidden": {pubkey: since}})
    for ruling in outbox.all_signed(store):
        yield jsontext.dumps({"signed_ruling": ruling})
    yield jsontext.dumps({"end_of_export": count})


def _event_line(held: Held) -> str:
    moments = {name: at for name, at in (("seen", held.seen), ("arrived", held.arrived)) if at is not None}
    if held.is_abridged:
        return jsontext.dumps({"abridged": held})
    return jsontext.dumps(msgspec.structs.asdict(held.event) | moments)


def import_contents(store: Store, contents: Contents, on_progress: Callable[[int], None]) -> Imported:
    """Store what one verified file holds."""
    events = [event for batch in contents.batches for event in batch.events]
    export = contents.export
    if export and export.source == "loopback" and store.meta("source") == "public":
        raise ArbiterError("this export holds trial games from loopback relays: import it into another store")
    if export and export.source:
        store.note_source(loopback=export.source == "loopback")
    is_ours = export is not None and _is_ours(store, export)
    if export and is_ours:
        return _restore(store, contents, export, events, on_progress)
    new = 0
    for _, group in groupby(sorted(events, key=backup.stage_of), backup.stage_of):
        stage = list(group)
        new += backup.add_events(store, stage, time.time())
        _judge(store)
        on_progress(len(stage))
    return Imported(len(events), new, with_seen=False)


def _restore(
    store: Store, contents: Contents, export: Export, events: list[Event], on_progress: Callable[[int], None]
) -> Imported:
    terms = contents.loose.terms
    _restore_identity(store, export, terms)
    for topic, losses in export.losses.items():
        archive.restore_losses(store, topic, losses)
    hidden.hide(store, contents.hidden)

    seen, arrived = terms.seen or {}, terms.arrived or {}
    held = [Held(event, seen.get(event.id), arrived.get(event.id)) for event in events] + export.abridged
    held.sort(key=lambda each: backup.stage_of(each.event))
    new = 0
    for batch in in_batches(held, _PROGRESS_EVERY):
        new += backup.restore_events(store, batch, time.time(), may_shed=export.may_shed)
        on_progress(len(batch))

    # Past its first few, an event is filed only under topics that some game has asked for.
    naming_many = [each for each in held if len(each.event.tag_values("g")) > MAX_NAMED_GAMES]
    if naming_many:
        _judge(store)
        new += backup.restore_events(store, naming_many, time.time(), may_shed=export.may_shed)
    unwitnessed = _count_unwitnessed(store, held) if new < len(held) else 0
    return Imported(len(held), new, with_seen=True, unwitnessed=unwitnessed)


def _judge(store: Store) -> None:
    """Some topics are kept only once a game asks for them, or has named its players."""
    backup.judge_waiting(store, time.time, lambda _: None)


def _count_unwitnessed(store: Store, held: list[Held]) -> int:
    witnessed = {each.event.id for each in held if each.seen is not None}
    stored = (each for batch in archive.scan(store) for each in batch) if witnessed else ()
    return sum(each.seen is None and each.event.id in witnessed for each in stored)


def _is_ours(store: Store, export: Export) -> bool:
    return store.meta("pubkey") in (None, export.pubkey) or export.pubkey in own_keys.former(store)


def _restore_identity(store: Store, export: Export, terms: Terms) -> None:
    if not all(map(is_hex32, export.former_pubkeys)):
        raise ArbiterError("the export has a former key that is not 64 hex digits")
    pubkeys = [export.pubkey, *export.former_pubkeys]
    rulings = [_ruling(value, pubkeys) for value in export.signed_rulings]
    if store.meta("pubkey") is None:
        store.set_policy(Policy(terms.witness, int(terms.dispute_wait_s), terms.listed_hosts), time.time())
        if export.pubkey:
            store.claim_for(export.pubkey)
    own_keys.add_former(store, export.former_pubkeys)
    for ruling in rulings:
        backup.restore_ruling(store, ruling)


def _ruling(value: Any, pubkeys: list[str | None]) -> Signed:
    try:
        ruling = msgspec.convert(value, Signed)
    except msgspec.ValidationError as error:
        raise ArbiterError(f"the export has a malformed signed ruling: {error}") from None
    for event in ruling.events:
        if event.pubkey not in pubkeys or not is_genuine(event) or ruling.game != f"gomoku/{event.tag('g')}":
            raise ArbiterError("the export has a ruling that its arbiter did not sign")
    return ruling
