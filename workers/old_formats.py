"""Reading the stores of formats 1 and 2, which releases 1.0.0 and 1.1.0 kept in Redis or Kvrocks.

`convert` copies their record into the database, and writes to none of their keys. Each step can be taken
twice, and the database is marked as converted only at the end, so after a kill the next start begins again.
What those releases derived is not read: every game is judged afresh.

They had to forget events, and one that a relay serves again has lost its `seen`, so a cheat's rewrite could
pass for the original. Their notes of what they dropped therefore come along:

| Their note                                      | Becomes                                             |
| ----------------------------------------------- | --------------------------------------------------- |
| A loss of events that could count               | `topics.note_lost`, which limits what we will rule  |
| A topic's epoch                                 | Reads from before it prove nothing of the topic     |
| Events of unknown games were dropped            | The same, for each game that becomes known later    |
"""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from engine import games, jsontext
from engine.events import Event, Tag
from engine.game import ANYBODY, signers_in
from engine.relay_urls import public_name, without_secrets
from engine.selection import Held
from workers import backup
from workers.bus import Bus
from workers.store import (
    Policy,
    Store,
    archive,
    coverage,
    hidden,
    judging,
    outbox,
    relay_answers,
    search_index,
    topics,
)
from workers.store.database import in_batches

STILL_RUNNING = "a release before 2.0 is running on this store: stop all of its processes first"
_KINDS_OF_FORMAT_1 = [4410, 4411, 4412, 4413, 4420, 4421, 4422, 4424, 4425, 4426]
_G_TAGS_KEPT = 4
_BATCH = 500
_TOPIC_INFO = "arbiter:topic-info:"


def holds_a_store(bus: Bus) -> bool:
    return bool(bus.redis.exists("arbiter:meta", "arbiter:events"))


def is_running(bus: Bus) -> bool:
    return bool(bus.redis.exists(*(f"arbiter:lock:{role}" for role in ("watcher", "sweep", "publisher"))))


class OldStore:
    def __init__(self, bus: Bus) -> None:
        self._redis: Any = bus.text_client()

    def size(self) -> int:
        """What `convert` reports in all: its events and its topics."""
        return int(self._redis.hlen("arbiter:events")) + sum(1 for _ in self._keys(_TOPIC_INFO))

    def convert(self, store: Store, now: float, on_progress: Callable[[int], None]) -> None:
        meta = self._redis.hgetall("arbiter:meta")
        with store.writing(durable=True):
            if meta.get("pubkey"):
                store.claim_for(meta["pubkey"])
                store.add_former_pubkeys(meta.get("former_pubkeys", "").split())
            if meta.get("source"):
                store.note_source(loopback=meta["source"] == "loopback")
            store.set_meta("conversion", "begun")
        judging.set_policy(store, msgspec.json.decode(meta.get("policy", "{}"), type=Policy), now)
        hidden.hide(store, {pubkey: int(since) for pubkey, since in self._fields("arbiter:hidden")})
        self._copy_what_we_signed(store)

        for batch in in_batches(self._fields("arbiter:events"), _BATCH):
            archive.append(store, self._whole(dict(batch)), now)
            on_progress(len(batch))
        has_refused = bool(self._redis.exists("arbiter:turned-away"))
        for names in in_batches(self._keys(_TOPIC_INFO), _BATCH):
            self._copy_topics(store, names, now, has_refused)
            on_progress(len(names))
        if "orphans_dropped" in meta or self._redis.exists("arbiter:dropped", "arbiter:dropped-openings"):
            topics.note_unknown_shed(store, now)
        self._copy_relays(store)
        store.set_meta("conversion", "done")

    def _whole(self, records: dict[str, str]) -> list[Held]:
        """Format 2 kept a padded event abridged, and the original apart for as long as it had room."""
        originals = self._redis.hmget("arbiter:bodies", list(records))
        held = [
            _held(event_id, original or record)
            for (event_id, record), original in zip(records.items(), originals, strict=True)
        ]
        abridged = (each.event for each in held if each.is_abridged)
        if cut := [event for event in abridged if len(event.tag_values("g")) >= _G_TAGS_KEPT]:
            self._restore_g_tags(cut)
        return held

    def _restore_g_tags(self, abridged: list[Event]) -> None:
        """Such an event names only the first few of its games. The topics' own lists know the rest."""
        for names in in_batches(self._keys("arbiter:topic:"), _BATCH):
            asking = self._redis.pipeline(transaction=False)
            for name in names:
                asking.smismember(f"arbiter:topic:{name}", [event.id for event in abridged])
            for name, answers in zip(names, asking.execute(), strict=True):
                tag: Tag = ["g", name.rpartition("/")[2]]
                for event, is_member in zip(abridged, answers, strict=True):
                    if is_member and games.topic_type(name).broadcast and tag not in event.tags:
                        event.tags.append(tag)

    def _copy_topics(self, store: Store, names: list[str], now: float, has_refused: bool) -> None:
        asking = self._redis.pipeline(transaction=False)
        for name in names:
            asking.hgetall(_TOPIC_INFO + name)
        losses = self._redis.hmget("arbiter:losses", names)
        lost_for_good = self._redis.smismember("arbiter:lost-for-good", names)
        with store.writing():
            infos = dict(zip(names, asking.execute(), strict=True))
            further = [name for name in names if "known" in infos[name] and not games.is_game_ref(name)]
            topics.adopt(store, further, None)
            search_index.index_profiles(store, topics.known(store, further).values())
            for (name, info), loss, is_lost in zip(infos.items(), losses, lost_for_good, strict=True):
                reads = {public_name(url): float(at) for url, at in _named(info, "read ").items()}
                lost = [*jsontext.loads(loss or "{}"), *_named(info, "trimmed ")]
                # A full store remembered the `seen` of what it refused by id alone, until it read the topic.
                if is_lost or (has_refused and "epoch" in info and not reads):
                    lost.append(ANYBODY)
                if lost:
                    topics.note_shed(store, [name], now)
                    topics.note_lost(store, {name: signers_in(lost)})
                    continue
                is_crowded_in_format_1 = "crowded" in info and "received" not in info
                if "epoch" in info or is_crowded_in_format_1:
                    topics.note_shed(store, [name], min(reads.values(), default=now) - 0.001)
                for url, began_at in reads.items():
                    coverage.mark(store, url, began_at, [name])

    def _copy_what_we_signed(self, store: Store) -> None:
        for game_ref in self._keys("arbiter:signed:"):
            texts = self._redis.hvals(f"arbiter:signed:{game_ref}")
            backup.restore_rulings(store, [jsontext.loads_as(text, outbox.Signed) for text in texts])
        for name, text in self._fields("arbiter:notices"):
            notice = jsontext.loads_as(text, outbox.Notice)
            notice.attempts_left = {public_name(url): left for url, left in notice.attempts_left.items()}
            outbox.save_notice(store, name, notice)

    def _copy_relays(self, store: Store) -> None:
        for url, text in self._fields("arbiter:relays"):
            fields = {"kinds": _KINDS_OF_FORMAT_1, **jsontext.loads(text)}
            fields |= {"live_since": None, "error": None, "stall": None, "watch_id": None}
            fields["withheld"] = {what: without_secrets(why, url) for what, why in fields["withheld"].items()}
            coverage.save(store, public_name(url), msgspec.convert(fields, coverage.RelayState))
        for url, text in self._fields("arbiter:relay-answers"):
            answers = jsontext.loads_as(text, relay_answers.RelayAnswers)
            answers.refusal = answers.refusal and without_secrets(answers.refusal, url)
            relay_answers.save(store, public_name(url), answers)

    def _fields(self, key: str) -> Iterator[tuple[str, str]]:
        yield from self._redis.hscan_iter(key, count=_BATCH)

    def _keys(self, prefix: str) -> Iterator[str]:
        return (key.removeprefix(prefix) for key in self._redis.scan_iter(f"{prefix}*", count=10 * _BATCH))


def _held(event_id: str, record: str) -> Held:
    """A store whose conversion to format 2 was cut short has records of both kinds."""
    if record.startswith("["):
        *fields, seen, arrived, _original_size = jsontext.loads(record)
    else:
        (seen, *fields), arrived = jsontext.loads(f"[{record}]"), None
    return Held(Event(event_id, *fields), seen, arrived)


def _named(info: dict[str, str], prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): value for name, value in info.items() if name.startswith(prefix)}
