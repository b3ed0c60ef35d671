"""What releases 1.0.0 and 1.1.0 stored opens whole. Their files here never change.

`store.json` has only the record's keys, for one disputed match. `used-store.json` has every key of a store
in use, whose limits were scaled down so that a loser's flood overflowed them. That of 1.1.0 also has a padded
move whose original was dropped, a crowded match, a witnessed rewrite, a hidden key, a former key, and a relay
with a token in its URL. Each `export.jsonl` is that release's.
"""

import json
import multiprocessing
import os
import signal
import time
from pathlib import Path

import pytest
import redis

from arbiter.service import startup
from arbiter.settings import Settings
from engine.events import is_genuine
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from engine.profiles import PROFILE
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.redis_server import redis_server
from tests.support.service import Service
from tests.support.waiting import eventually
from workers import old_formats
from workers.bus import Bus
from workers.ratings import feed, ladders
from workers.store import (
    archive,
    coverage,
    hidden,
    lists,
    open_store,
    outbox,
    races,
    schema,
    search_index,
    sqlite_url,
    verdicts,
)

HERE = Path(__file__).parent
FORMATS = "1", "2"
OLD_READ = "read ws://127.0.0.1:40209?token=hunter2"
FLOODER = key("white flooded").pubkey


def keys_of(sample, edit=str):
    dump = json.loads(edit((HERE / sample).read_text()))
    return {name: value if isinstance(value, list) else ["hash", value] for name, value in dump.items()}


def load(url, sample, edit=str):
    with redis.Redis.from_url(url) as client:
        writers = {
            "hash": lambda name, value: client.hset(name, mapping=value),
            "set": lambda name, value: client.sadd(name, *value),
            "zset": client.zadd,
            "string": client.set,
            "list": lambda name, value: client.rpush(name, *value),
        }
        for name, (kind, value) in keys_of(sample, edit).items():
            writers[kind](name, value)


def old_keys(url):
    with redis.Redis.from_url(url) as client:
        return {name: client.dump(name) for name in client.scan_iter("arbiter:*")}


def old_data_folder(folder, sample):
    """As the private Redis of those releases left it."""
    folder.mkdir()
    with redis_server("--dir", folder, "--appendonly", "yes", "--appendfsync", "always") as url:
        load(url, sample)
    key("arbiter").save(folder / "key.json")
    return folder


def old_files(folder):
    return {path: path.read_bytes() for path in folder.glob("appendonly*/*")}


def sightings_in(sample):
    records = keys_of(sample)["arbiter:events"][1]
    return {
        event_id: tuple(json.loads(text)[6:8]) if text[0] == "[" else (json.loads(f"[{text}]")[0], None)
        for event_id, text in records.items()
    }


def sightings(store):
    return {each.event.id: (each.seen, each.arrived) for batch in archive.scan(store) for each in batch}


def verdict(store, game_ref):
    return json.loads(verdicts.get(store, game_ref).json)


def assert_the_disputed_match_is_whole(store):
    (ruling,) = outbox.unsent(store)
    found = verdict(store, ruling.game)
    assert (found["status"], found["moves"]) == ("disputed", BLACK_WINS)
    assert ruling.decision == f"first 9 {found['outcome']['final_hash']} {found['ruling_due']}"
    assert store.meta("pubkey") == ruling.event.pubkey == key("arbiter").pubkey
    delays_s = [held.seen - held.event.created_at for batch in archive.scan(store) for held in batch]
    assert delays_s == [0.25] * 12


def assert_the_used_store_is_whole(store, sample):
    assert sightings(store) == sightings_in(sample)
    held = [each for batch in archive.scan(store) for each in batch]
    assert [each.is_abridged for each in held if not is_genuine(each.event)] == [True] * (sample[0] == "2")
    (flooded,) = coverage.all_unread(store)
    assert coverage.all_unread(store)[flooded] == [FLOODER]
    for name, (_, fields) in keys_of(sample).items():
        game_ref = name.removeprefix("arbiter:game:")
        if game_ref not in (name, flooded):
            before, after = json.loads(fields["verdict"]), verdict(store, game_ref)
            for field in "status", "moves", "outcome", "ruling", "winner":
                assert after.get(field) == before.get(field)


def assert_the_choices_of_1_1_0_are_kept(store):
    (ruling,) = outbox.all_signed(store)
    former = key("former arbiter").pubkey
    assert (store.meta("pubkey"), store.former_pubkeys()) == (key("arbiter").pubkey, [former])
    assert (ruling.event.pubkey, races.won_and_lost(store)) == (former, (1, 0))
    assert list(hidden.pubkeys(store)) == [key("white crowded").pubkey]
    assert store.meta("source") == "loopback"


@pytest.mark.parametrize("version", FORMATS)
def test_the_record_alone_is_enough(store, redis_url, version):
    load(redis_url, f"{version}/store.json")
    assert arbiter("hide", "--redis", redis_url, "--database", store.url).exit_code == 0
    assert_the_disputed_match_is_whole(store)
    assert coverage.watch(store, ["ws://127.0.0.1:7447"])["ws://127.0.0.1:7447"].caught_up_at


@pytest.mark.parametrize("secret", ["?token=hunter2", "/hunter2"])
def test_a_relays_secret_is_left_behind_and_its_proof_of_reading_is_kept(store, redis_url, secret):
    load(redis_url, "2/used-store.json", lambda text: text.replace("?token=hunter2", secret))
    export = arbiter("export", "--redis", redis_url, "--database", store.url)
    assert export.exit_code == 0 and "127.0.0.1:40209" in export.stdout

    (name,) = Settings(relays=[f"ws://127.0.0.1:40209{secret}"]).relays
    assert coverage.watch(store, [name])[name].history_at
    (ruling,) = outbox.all_signed(store)
    assert list(ruling.relays) == [name]
    reads = {
        topic.removeprefix("arbiter:topic-info:"): float(fields[OLD_READ])
        for topic, (_, fields) in keys_of("2/used-store.json").items()
        if topic.startswith("arbiter:topic-info:") and OLD_READ in fields
    }
    kept = {topic: info.own_read_at(name) for topic, info in coverage.topic_infos(store, reads).items()}
    assert reads and kept == pytest.approx(
        reads | dict.fromkeys(coverage.all_unread(store).keys() & reads, 0), abs=0.001
    )
    stored = [store.rows(table.select()) for table in (schema.notes, schema.reads, schema.rulings)]
    assert "hunter2" not in export.stdout + str([tuple(row) for rows in stored for row in rows])


@pytest.mark.parametrize("version", FORMATS)
def test_an_export_opens_whole(store, version):
    assert arbiter("import", "--database", store.url, HERE / version / "export.jsonl").exit_code == 0
    assert_the_disputed_match_is_whole(store)


def test_the_export_of_a_used_store_keeps_its_losses_through_a_second_export(store, tmp_path):
    assert arbiter("import", "--data", tmp_path / "data", HERE / "2/used-export.jsonl").exit_code == 0
    again = arbiter("export", "--data", tmp_path / "data").stdout
    assert arbiter("import", "--database", store.url, "-", stdin=again).exit_code == 0
    assert_the_used_store_is_whole(store, "2/used-store.json")
    assert_the_choices_of_1_1_0_are_kept(store)
    assert "hunter2" not in again


@pytest.mark.parametrize("version", FORMATS)
def test_a_used_store_opens_whole_and_its_keys_stay_as_they_were(store, redis_url, version):
    load(redis_url, sample := f"{version}/used-store.json")
    before = old_keys(redis_url)
    assert arbiter("hide", "--redis", redis_url, "--database", store.url).exit_code == 0
    assert_the_used_store_is_whole(store, sample)
    (url,) = coverage.all_states(store)
    assert coverage.watch(store, [url])[url].history_at
    assert old_keys(redis_url) == before


@pytest.mark.parametrize("version", FORMATS)
def test_a_used_store_keeps_its_lists_names_ratings_and_feed(store, redis_url, version):
    load(redis_url, sample := f"{version}/used-store.json")
    old = {name.removeprefix("arbiter:"): value for name, (_, value) in keys_of(sample).items()}
    assert arbiter("hide", "--redis", redis_url, "--database", store.url).exit_code == 0

    for name in "matches", "disputes":
        assert set(lists.listing(store, name, 99).games) == {
            place.split()[1] for place in old[f"list:{name}"]
        }
    standings = {pubkey: json.loads(text)[0] for pubkey, text in old["ladder:gomoku:0:standings"].items()}
    rows = ladders.ratings(store, "gomoku", list(standings))
    assert {row.pubkey: row.rating for row in rows} == standings
    assert set(ladders.part(store, "gomoku", 99, None).opponent_counts.values()) == {1}
    assert {item.id for item in feed.page(store, 99).items} == set(old["news"])
    (profile,) = (each.event for batch in archive.scan(store) for each in batch if each.event.kind == PROFILE)
    name = json.loads(profile.content)["name"].lower()
    assert profile.pubkey in [entry.pubkey for entry in search_index.names_with(store, name, 9)]
    assert search_index.pubkeys_starting(store, profile.pubkey[:6], 9) == [profile.pubkey]
    for game_ref in lists.listing(store, "matches", 99).games:
        assert search_index.games_showing(store, game_ref.removeprefix("gomoku/")[:8], 9) == [game_ref]


def test_a_data_folder_is_converted_once_and_its_files_stay_as_they_were(tmp_path):
    data = old_data_folder(tmp_path / "data", "2/used-store.json")
    before = old_files(data)
    assert "will convert" in arbiter("doctor", "--data", data).stdout
    assert "`arbiter serve` converts it" in arbiter("status", "--data", data).stderr
    assert not (data / "arbiter.db").exists()
    assert arbiter("backup", "--data", data, tmp_path / "backup").exit_code == 0
    assert b"hunter2" not in (tmp_path / "backup").read_bytes()
    with open_store(sqlite_url(data / "arbiter.db")) as store:
        assert_the_used_store_is_whole(store, "2/used-store.json")
        assert_the_choices_of_1_1_0_are_kept(store)
        assert list(outbox.notices(store)) == ["profile"]
        arbiter("unhide", "--data", data, key("white crowded").pubkey)
        assert arbiter("hide", "--data", data).stdout == ""
    assert old_files(data) == before != {}
    assert not (data / "converting").exists()


def _convert_until_killed(url, redis_url, steps):
    def on_progress(_):
        if not next(lives, 0):
            os.kill(os.getpid(), signal.SIGKILL)

    lives = iter([1] * steps)
    old_formats.OldStore(Bus(redis_url)).convert(open_store(url), time.time(), on_progress)


@pytest.mark.parametrize("steps", [0, 1], ids=["after the events", "after the topics"])
def test_a_conversion_that_is_killed_is_finished_by_the_next_start(tmp_path, redis_url, steps):
    load(redis_url, "2/used-store.json")
    (tmp_path / "data").mkdir()
    url = sqlite_url(tmp_path / "data/arbiter.db")
    process = multiprocessing.get_context("spawn").Process(
        target=_convert_until_killed, args=(url, redis_url, steps)
    )
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert "cut short" in arbiter("export", "--data", tmp_path / "data").stderr
    assert arbiter("export", "--data", tmp_path / "data", "--redis", redis_url).exit_code == 0
    with open_store(url) as store:
        assert_the_used_store_is_whole(store, "2/used-store.json")


def test_a_running_old_release_is_refused(tmp_path, redis_url):
    load(redis_url, "2/store.json")
    with redis.Redis.from_url(redis_url) as client:
        client.set("arbiter:lock:publisher", "token")
    assert (
        "before 2.0 is running" in arbiter("export", "--data", tmp_path / "data", "--redis", redis_url).stderr
    )
    assert not (tmp_path / "data/arbiter.db").exists()

    data = old_data_folder(tmp_path / "old", "2/store.json")
    with startup.data_folder(data):
        assert "another arbiter is using" in arbiter("export", "--data", data).stderr
    assert not (data / "arbiter.db").exists()


def test_an_abridged_move_that_names_many_games_stays_in_its_match(store, redis_url):
    match, others = Match(["h8"]), [["g", f"{number:064x}"] for number in range(4)]
    last = match.events[-1]
    with redis.Redis.from_url(redis_url) as client:
        for event in match.events:
            tags, sig = ([["ply", "1"], *others], "") if event is last else (event.tags, event.sig)
            record = [event.pubkey, event.created_at, event.kind, tags, event.content, sig, None, None, 0]
            client.hset("arbiter:events", event.id, json.dumps(record))
            client.sadd(f"arbiter:topic:{match_ref(match.id)}", event.id)
    assert arbiter("hide", "--redis", redis_url, "--database", store.url).exit_code == 0
    assert verdict(store, match_ref(match.id))["moves"] == ["h8"]


@pytest.mark.parametrize(
    ("dropped", "signers"),
    [
        ({"hset": ("arbiter:losses", "{topic}", '{"late": {}}')}, ["*"]),
        ({"sadd": ("arbiter:lost-for-good", "{topic}")}, ["*"]),
    ],
)
def test_a_loss_that_names_no_signer_stands_for_all(store, redis_url, dropped, signers):
    load(redis_url, "2/used-store.json")
    (topic,) = keys_of("2/used-store.json")["arbiter:races:won"][1]
    with redis.Redis.from_url(redis_url) as client:
        for command, words in dropped.items():
            getattr(client, command)(*(word.replace("{topic}", topic) for word in words))
    assert arbiter("hide", "--redis", redis_url, "--database", store.url).exit_code == 0
    assert coverage.all_unread(store)[topic] == signers


async def test_serve_carries_on_from_an_old_redis_and_does_not_rule_for_the_flooder(
    tmp_path, relay, redis_url
):
    """1.1.0 dropped White's real ply 8. It comes back with no `seen`, and White claims a win on time."""
    load(redis_url, "2/used-store.json")
    before, stored = old_keys(redis_url), keys_of("2/used-store.json")
    (flooded_ref,) = stored["arbiter:losses"][1]
    old = json.loads(stored[f"arbiter:game:{flooded_ref}"][1]["verdict"])
    flooded = Match(BLACK_WINS[:8], start=old["opened_at"], name="flooded")
    assert (match_ref(flooded.id), len(old["moves"])) == (flooded_ref, 7)
    flooded.dispute(flooded.white, at=time.time())
    fresh = Match(BLACK_WINS, start=time.time() - 200_000)
    fresh.dispute(at=time.time())
    relay.add(*flooded.events, *fresh.events)

    key("arbiter").save(tmp_path / "key.json")
    arguments = "--redis", redis_url, "--relay", relay.url, "--sk-file", tmp_path / "key.json"
    async with Service(tmp_path, *arguments, spacing_s=0.1) as service:
        await service.match(fresh.id, status="final")

        async def is_withheld():
            return (await service.get("/api/v1/status"))["rulings_withheld"]

        await eventually(is_withheld, every_s=0.2)
    assert [ruling.tag("g") for ruling in relay.of_kind(RULING)] == [fresh.id]
    assert old_keys(redis_url) == before
