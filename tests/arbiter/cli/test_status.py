import json
import time

from tests.support.cli import arbiter
from tests.support.parts import show_every_part_running, watch_one_good_relay
from workers.store import open_store, relay_answers, room, sqlite_url
from workers.store.relay_answers import RelayAnswers


def test_the_command_exits_with_1_unless_all_is_well(store, bus):
    show_every_part_running(store, bus)
    place = ["--database", store.url, "--redis", bus.url]
    watch_one_good_relay(store, time.time())
    well = arbiter("status", *place)
    assert (well.exit_code, well.stdout.splitlines()[0]) == (0, "Rulings are going out on time.")

    relay_answers.save(store, "ws://relay", RelayAnswers("\x1b[2Jno", time.time(), is_refusing=True))
    text, as_json = (arbiter("status", *place, *flag) for flag in ([], ["--json"]))
    assert (text.exit_code, "\ufffd[2Jno" in text.stdout) == (1, True)
    assert (as_json.exit_code, json.loads(as_json.stdout)["problems"][1]["quote"]) == (1, "\x1b[2Jno")


def test_a_relay_is_not_blamed_for_a_full_store(store, bus):
    watch_one_good_relay(store, time.time() - 60)
    room.set_max_bytes(store, 1000)
    full = arbiter("status", "--database", store.url, "--redis", bus.url)
    assert "ws://relay is not read while the store is full" in full.stdout


def test_the_command_tells_a_stopped_service_from_a_wrong_folder(tmp_path):
    assert arbiter("status", "--data", tmp_path).exit_code == 2
    with open_store(sqlite_url(tmp_path / "arbiter.db")):
        pass
    stopped = arbiter("status", "--data", tmp_path, "--json")
    assert (stopped.exit_code, json.loads(stopped.stdout)["summary"]) == (1, "The arbiter is not running.")
