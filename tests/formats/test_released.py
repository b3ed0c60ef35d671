"""Data as each release stored it, in a folder for each format version. These files never change."""

import json
from pathlib import Path

import pytest

from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, key
from workers.store import archive, coverage, outbox, verdicts

FOLDERS = sorted(folder for folder in Path(__file__).parent.iterdir() if folder.name.isdigit())


def assert_whole(store):
    (ruling,) = outbox.unsent(store)
    verdict = json.loads(verdicts.get(store, ruling.game).json)
    assert (verdict["status"], verdict["moves"]) == ("disputed", list(BLACK_WINS))
    assert ruling.decision == f"first 9 {verdict['outcome']['final_hash']} {verdict['ruling_due']}"
    assert store.meta("pubkey") == ruling.event.pubkey == key("arbiter").pubkey
    delays_s = [held.seen - held.event.created_at for batch in archive.scan(store) for held in batch]
    assert delays_s == [0.25] * 12


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stores_kept_keys_open_whole(store, folder):
    store._redis.flushall()
    for name, fields in json.loads((folder / "store.json").read_text()).items():
        store._redis.hset(name, mapping=fields)
    assert arbiter("rebuild", "--redis", store.url).exit_code == 0
    assert_whole(store)
    assert coverage.states(store)["ws://127.0.0.1:7447"].caught_up_at


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_an_export_opens_whole(store, folder):
    assert arbiter("import", "--redis", store.url, folder / "export.jsonl").exit_code == 0
    assert_whole(store)
