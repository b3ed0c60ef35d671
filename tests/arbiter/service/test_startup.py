"""A start that cannot work ends with one line that says what to do, before anything is connected to."""

import socket
import socketserver
import threading

import pytest

from arbiter.service import startup
from arbiter.settings import Settings
from tests.support.cli import arbiter
from tests.support.matches import key
from tests.support.waiting import free_port
from workers.store import StoreError, open_store, sqlite_url
from workers.store.ratings import anchors
from workers.store.schema import FORMAT_VERSION

NOWHERE = "wss://relay.invalid"


@pytest.fixture
def refusal(tmp_path):
    def serve(*arguments):
        result = arbiter("serve", "--data", tmp_path / "data", "--port", free_port(), *arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        (line,) = result.stderr.splitlines()
        return line

    return serve


def test_a_taken_port(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is taken" in refusal("--port", taken.getsockname()[1])


def test_an_unreachable_redis_is_named_without_its_password(refusal):
    line = refusal("--redis", f"redis://:hunter2@127.0.0.1:{free_port()}")
    assert "check --redis" in line
    assert "hunter2" not in line
    assert "not a Redis URL" in refusal("--redis", "localhost")


def test_a_bad_key_file_is_not_quoted_or_replaced(refusal, tmp_path):
    (tmp_path / "key").write_text(almost := "ab" * 31)
    line = refusal("--sk-file", tmp_path / "key")
    assert "is not a key file" in line
    assert almost not in line
    assert (tmp_path / "key").read_text() == almost


def test_a_missing_redis_server(refusal, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no redis-server" in refusal()


def test_a_data_folder_in_use(refusal, tmp_path):
    with startup.data_folder(tmp_path / "data"):
        assert "another arbiter is using" in refusal()


def test_a_short_dispute_wait_needs_every_relay_on_loopback(refusal):
    # The Redis is unreachable too, so that even a broken check connects to nothing.
    arguments = "--relay", "ws://127.0.0.1:1", "--relay", NOWHERE, "--redis", "unix:///none"
    assert "only for relays on loopback" in refusal(*arguments, "--dispute-wait", 5)


def test_a_redis_that_is_too_old(refusal):
    answers = {
        b"CLIENT": b"-ERR unknown subcommand",
        b"SET": b"$-1",
        b"RPOP": b"-ERR wrong number of arguments for 'rpop' command",
        b"INFO": b"$20\r\nredis_version:6.0.16",
    }

    class OldRedis(socketserver.StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                if line.strip() in answers:
                    self.wfile.write(answers[line.strip()] + b"\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), OldRedis) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        line = refusal("--redis", f"redis://127.0.0.1:{server.server_address[1]}")
        server.shutdown()
    assert "version 6.0.16: install 6.2 or later" in line


def test_a_store_from_a_newer_release(refusal, store):
    store.set_meta("format", str(FORMAT_VERSION + 1))
    assert "upgrade commons-arbiter" in refusal("--database", store.url)
    assert "upgrade commons-arbiter" in arbiter("export", "--database", store.url).stderr


def test_a_damaged_database_is_left_as_it_is(refusal, tmp_path):
    (path := tmp_path / "damaged.db").write_text(text := "not a database\n" * 500)
    assert "is damaged" in refusal("--database", sqlite_url(path))
    for command in "status", "export", "hide":
        (line,) = arbiter(command, "--database", sqlite_url(path)).stderr.splitlines()
        assert "is damaged" in line
    assert path.read_text() == text


def test_a_locked_database_can_still_be_backed_up(refusal, tmp_path):
    with open_store(sqlite_url(tmp_path / "locked.db")) as other, other.writing():
        assert "is locked" in refusal("--database", other.url)
        assert arbiter("backup", tmp_path / "backup", "--database", other.url).exit_code == 0


def test_a_read_only_database_can_still_be_exported(refusal, cluster):
    open_store(url := cluster.new_database()).close()
    read_only = f"{url}&options=-c%20default_transaction_read_only%3Don"
    assert "is read-only" in refusal("--database", read_only)
    assert arbiter("export", "--database", read_only).exit_code == 0


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://arbiter:hunter2@127.0.0.1:{port}/arbiter",
        "postgresql://arbiter:a@hunter2@127.0.0.1:{port}/arbiter",
        "postgresql://127.0.0.1:{port}/arbiter?password=hunter2",
        "mysql://arbiter:hunter2@127.0.0.1:{port}/arbiter",
    ],
)
def test_a_database_that_cannot_be_reached_is_named_without_its_password(refusal, url):
    line = refusal("--database", url.format(port=free_port()))
    assert ("database" in line, "hunter2" in line) == (True, False)


def test_a_store_of_another_key(refusal, store, tmp_path):
    store.claim_for(key("other").pubkey)
    assert "put that key's file there" in refusal("--database", store.url)
    assert "put that key's file there" in refusal(
        "--database", store.url, "--sk-file", tmp_path / "other.json"
    )
    assert not list(tmp_path.rglob("*.json")), "a new key would be in the right one's way"
    key("arbiter").save(tmp_path / "data/key.json")
    assert f"belongs to the key {key('other').pubkey}" in refusal("--database", store.url)


def test_a_store_filled_from_loopback_refuses_public_relays(store):
    startup.note_sources(store, Settings(relays=["ws://localhost:1"]))
    with pytest.raises(StoreError, match="filled from loopback"):
        startup.note_sources(store, Settings(relays=[NOWHERE]))


def test_anchors_that_are_named_replace_the_stored_ones_and_otherwise_stay(store):
    def start_with(**given):
        startup.share_settings(store, Settings(relays=[NOWHERE], **given))
        return anchors.ratings(store)

    first, second = {key(1).pubkey: 1500}, {key(2).pubkey: 900}
    assert start_with(anchors=first) == start_with() == first
    assert start_with(anchors=second) == second
    assert start_with(anchors={}) == {}


def test_two_services_that_start_together_get_a_relay_each():
    with startup.listen_for_own_relay() as first, startup.listen_for_own_relay() as second:
        assert first.getsockname() != second.getsockname()
