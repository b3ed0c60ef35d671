"""Export, import and rebuild."""

import json
import time

import pytest

from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.stores import fill
from workers import backup, ratings
from workers.store import archive, outbox, redis_keys, verdicts
from workers.store.outbox import Delivery, Signed

ARBITER = key("arbiter")


@pytest.fixture
def match(store):
    """A stored match that witnessing decides, with a ruling of ours that no relay has yet."""
    match = Match(BLACK_WINS, start=time.time() - 2 * DAY_S)
    match.move(8, "l8", at=match.time - 11)
    match.sign(match.white, 4425, "\ud83d", at=time.time() - 5)
    seen = {event.id: time.time() - 60 + number * 1.001 for number, event in enumerate(match.events)}
    store.claim_for(ARBITER.pubkey)
    fill(store, match.events, time.time(), seen)
    ruling = ARBITER.sign(RULING, [["g", match.id]], match.content("first"), int(time.time()))
    outbox.add(store, Signed(match_ref(match.id), "decision", 1, ruling, {"ws://127.0.0.1:1": Delivery()}))
    return match


def verdict(store, match):
    return json.loads(verdicts.get(store, match_ref(match.id)).json)


def export(*where):
    result = arbiter("export", *where)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_a_store_moves_whole_to_a_private_redis_and_back(store, match, tmp_path):
    before, exported = verdict(store, match), export("--redis", store.url)
    folder = tmp_path / ("a long name, with spaces " * 5)
    as_saved_on_windows = "\ufeff" + exported.replace("\n", "\r\n")
    assert arbiter("import", "--data", folder, "-", stdin=as_saved_on_windows).exit_code == 0
    export(tmp_path / "moved.jsonl", "--data", folder)
    assert sorted((tmp_path / "moved.jsonl").read_text().splitlines()) == sorted(exported.splitlines())

    store._redis.flushall()
    for new in len(match.events), 0:
        assert (
            f"of which {new} were new"
            in arbiter("import", "--redis", store.url, tmp_path / "moved.jsonl").stdout
        )
    assert verdict(store, match) == before
    assert before["events_alone"]
    assert (store.meta("pubkey"), len(outbox.unsent(store))) == (ARBITER.pubkey, 1)
    assert json.loads(arbiter("verify", "--json", tmp_path / "moved.jsonl").stdout) == before


def test_an_export_wrapped_as_one_array_loses_nothing(store, match):
    before, text = verdict(store, match), export("--redis", store.url)
    wrapped = json.dumps(list(map(json.loads, text.splitlines())), indent=2)
    store._redis.flushall()
    result = arbiter("import", "--redis", store.url, "-", stdin=wrapped)
    assert (result.exit_code, "Skipped" in result.output) == (0, False)
    assert (verdict(store, match), len(outbox.unsent(store))) == (before, 1)


def test_an_export_can_be_imported_in_parts(store, match, tmp_path):
    before, (first, *middle, last) = verdict(store, match), export("--redis", store.url).splitlines()
    parts = [tmp_path / f"{number}.jsonl" for number in range(len(middle))]
    for part, line in zip(parts, sorted(middle), strict=True):
        part.write_text("\n".join([first, line, last]))
    store._redis.flushall()
    assert arbiter("import", "--redis", store.url, *parts).exit_code == 0
    assert (verdict(store, match), len(outbox.unsent(store))) == (before, 1)


@pytest.mark.parametrize("source", ["another arbiter's export", "a bundle"])
def test_other_files_give_no_sightings(store, match, source):
    text = export("--redis", store.url)
    if source == "a bundle":
        events = [line for line in map(json.loads, text.splitlines()) if "sig" in line]
        text = json.dumps({"events": events, "seen": {event["id"]: event["seen"] for event in events}})
    store._redis.flushall()
    store.claim_for(key("other").pubkey)
    assert "none counts as witnessed" in arbiter("import", "--redis", store.url, "-", stdin=text).stdout
    assert archive.load(store, match_ref(match.id), time.time()).evidence.seen == {}
    assert outbox.unsent(store) == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.rsplit("\n", 3)[0], "cut short"),
        (lambda text: text.replace('"arbiter_export":1', '"arbiter_export":2'), "upgrade commons-arbiter"),
        (lambda text: text.replace('"arbiter_export":1', '"arbiter_export":"1"'), "without quotes"),
        (lambda text: json.dumps(list(map(json.loads, text.splitlines()[:-1]))), "cut short"),
        (lambda text: text.replace('\\"first\\"', '\\"draw\\"'), "did not sign"),
    ],
)
def test_a_damaged_export_is_refused_and_changes_nothing(store, match, damage, cause):
    text = damage(export("--redis", store.url))
    store._redis.flushall()
    result = arbiter("import", "--redis", store.url, "-", stdin=text)
    assert (result.exit_code, archive.count(store), store.meta("pubkey")) == (2, 0, None)
    assert cause in result.stderr


def test_rebuild_remakes_everything_from_the_kept_keys(store, match):
    before = verdict(store, match)
    kept = (redis_keys.META, redis_keys.EVENTS, redis_keys.SIGNED, redis_keys.RELAYS)
    store._redis.delete(*(name for name in store._redis.scan_iter() if not name.startswith(kept)))
    assert "Rebuilt 1 games" in arbiter("rebuild", "--redis", store.url).stdout
    assert verdict(store, match) == before
    assert verdicts.listing(store, "disputes", 9).games == [match_ref(match.id)]
    assert [player.rating for player in ratings.leaderboard(store, "gomoku", 9)] == [1532, 1468]
    assert len(outbox.unsent(store)) == 1


def test_a_verdict_stays_readable_during_a_rebuild(store, match):
    before = verdict(store, match)
    backup.forget_verdicts(store, time.time())
    assert verdict(store, match) == before


def test_there_is_nothing_to_export_from_an_empty_folder(tmp_path):
    assert "there is no store" in arbiter("export", "--data", tmp_path).stderr
