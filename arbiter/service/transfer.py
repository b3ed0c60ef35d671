"""Export and import. An export is JSON Lines:

    {"arbiter_export": 1, "pubkey", "former_pubkeys", "store_id", "source", "anchors", …the policy…}
    {…an event…, "seen", "arrived"} for each event
    {"abridged": {…}}               for each event of which we kept only what a judge reads
    {"losses": {…}}                 for each game in which a player's flood may have cost us events
    {"hidden": {<pubkey>: <since>}} for each key that the operator has hidden
    {"signed_ruling": {…}}          for each ruling that we have signed, sent or not
    {"end_of_export": <events>}     so that a file that was cut short is noticed

`seen` is our own testimony, so only an export of this arbiter's restores it. Any other file gives events.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

from arbiter.errors import ArbiterError
from arbiter.files import EXPORT_VERSION, Contents
from arbiter.files.batch import Terms
from arbiter.files.export_format import Export
from engine import games, jsontext
from engine.events import is_genuine, is_hex32
from engine.game import signers_in
from engine.selection import Held
from workers import backup
from workers.store import Policy, Store, archive, coverage, hidden, judging, outbox, topics
from workers.store.database import in_batches
from workers.store.outbox import Signed
from workers.store.ratings import anchors

_BATCH = 500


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
        "store_id": store.meta("store_id"),
        "source": store.meta("source"),
    }
    optional = {"former_pubkeys": store.former_pubkeys(), "anchors": anchors.ratings(store)}
    head |= {name: value for name, value in optional.items() if value}
    yield jsontext.dumps(head | msgspec.structs.asdict(store.policy()))
    count = 0
    for batch in archive.scan(store):
        yield from map(_event_line, batch)
        count += len(batch)
        on_progress(len(batch))
    for topic, signers in coverage.all_unread(store).items():
        yield jsontext.dumps({"losses": {topic: {signer: {} for signer in signers}}})
    for pubkey, since in sorted(hidden.pubkeys(store).items()):
        yield jsontext.dumps({"hidden": {pubkey: since}})
    for ruling in outbox.all_signed(store):
        yield jsontext.dumps({"signed_ruling": ruling})
    yield jsontext.dumps({"end_of_export": count})


def _event_line(held: Held) -> str:
    moments = {name: at for name, at in (("seen", held.seen), ("arrived", held.arrived)) if at is not None}
    if held.is_abridged:
        return jsontext.dumps({"abridged": {"event": held.event, **moments}})
    return jsontext.dumps(msgspec.structs.asdict(held.event) | moments)


def import_contents(store: Store, contents: Contents, on_progress: Callable[[int], None]) -> Imported:
    """Store what one verified file holds."""
    events = [event for batch in contents.batches for event in batch.events]
    export = contents.export
    if export and export.source == "loopback" and store.meta("source") == "public":
        raise ArbiterError("this export holds trial games from loopback relays: import it into another store")
    if export and export.source:
        store.note_source(loopback=export.source == "loopback")
    if not (export and _is_ours(store, export)):
        new = _append(store, [Held(event, None, time.time()) for event in events], on_progress)
        return Imported(len(events), new, with_seen=False)

    terms = contents.loose.terms
    seen, arrived = terms.seen or {}, terms.arrived or {}
    held = [Held(event, seen.get(event.id), arrived.get(event.id)) for event in events + export.abridged]
    with store.writing(durable=True):
        _restore_identity(store, export, terms)
        hidden.hide(store, contents.hidden)
        new = _restore_losses(store, export, held)
    new += _append(store, held, on_progress)
    unwitnessed = _count_unwitnessed(store, held) if new < len(held) else 0
    return Imported(len(held), new, with_seen=True, unwitnessed=unwitnessed)


def _append(store: Store, held: list[Held], on_progress: Callable[[int], None]) -> int:
    new = 0
    for batch in in_batches(held, _BATCH):
        new += archive.append(store, batch, time.time()).new_events
        on_progress(len(batch))
    return new


def _restore_losses(store: Store, export: Export, held: list[Held]) -> int:
    """Before the rest of their games, which a running publisher could rule on. Returns the new events."""
    lost = {topic: signers_in(names) for topic, names in export.losses.items()}
    if not all(topic.isprintable() and topic.partition("/")[0] in games.TOPIC_TYPES for topic in lost):
        raise ArbiterError("the export has a loss that names no game")

    def opens_one(each: Held) -> bool:
        return any(filing.opens and filing.topic in lost for filing in games.filings(each.event))

    appended = archive.append(store, filter(opens_one, held if lost else ()), time.time())
    topics.adopt(store, [topic for topic in lost if not games.is_game_ref(topic)], None)
    topics.note_lost(store, lost)
    for topic in lost:
        judging.judge_again(store, topic, time.time())
    return appended.new_events


def _count_unwitnessed(store: Store, held: list[Held]) -> int:
    witnessed = {each.event.id for each in held if each.seen is not None}
    stored = (each for batch in archive.scan(store) for each in batch) if witnessed else ()
    return sum(each.seen is None and each.event.id in witnessed for each in stored)


def _is_ours(store: Store, export: Export) -> bool:
    return store.meta("pubkey") in (None, export.pubkey) or export.pubkey in store.former_pubkeys()


def _restore_identity(store: Store, export: Export, terms: Terms) -> None:
    if not all(map(is_hex32, export.former_pubkeys)):
        raise ArbiterError("the export has a former key that is not 64 hex digits")
    pubkeys = [export.pubkey, *export.former_pubkeys]
    rulings = [_ruling(value, pubkeys) for value in export.signed_rulings]
    if store.meta("pubkey") is None:
        policy = Policy(terms.witness, int(terms.dispute_wait_s), terms.listed_hosts)
        judging.set_policy(store, policy, time.time())
        if export.anchors:
            anchors.set_named(store, export.anchors)
        if export.pubkey:
            store.claim_for(export.pubkey)
            store.set_meta("conversion", "done")  # This takes the place of any store in Redis.
        if export.store_id:  # And of the database that it came from.
            store.set_meta("store_id", export.store_id)
            store.set_meta("restored_at", str(time.time()))
    store.add_former_pubkeys(export.former_pubkeys)
    backup.restore_rulings(store, rulings)


def _ruling(value: Any, pubkeys: list[str | None]) -> Signed:
    try:
        ruling = msgspec.convert(value, Signed)
    except msgspec.ValidationError as error:
        raise ArbiterError(f"the export has a malformed signed ruling: {error}") from None
    for event in ruling.events:
        if event.pubkey not in pubkeys or not is_genuine(event) or ruling.game != f"gomoku/{event.tag('g')}":
            raise ArbiterError("the export has a ruling that its arbiter did not sign")
    return ruling
