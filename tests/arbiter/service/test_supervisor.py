"""What the supervisor keeps to itself, and what stops it."""

import re
import signal
import time
from pathlib import Path

import pytest

from arbiter.keys import Key
from arbiter.service import supervisor
from arbiter.settings import Settings
from engine.evidence import DAY_S
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.redis_server import redis_server
from tests.support.service import ARBITER, ROOT, Service
from tests.support.waiting import eventually
from workers.bus import Bus


async def test_the_supervisor_announces_the_key_without_ever_holding_its_secret(
    tmp_path, relay, store, monkeypatch
):
    signer = key("arbiter")
    signer.save(tmp_path / "key.json")
    monkeypatch.setattr(Key, "__init__", lambda *_: pytest.fail("the supervisor has a secret key"))
    async with supervisor.running(
        Settings(data=str(tmp_path), database=store.url, relays=[relay.url], port=0)
    ):
        assert store.meta("pubkey") == signer.pubkey


async def test_under_nohup_the_service_outlives_a_hang_up_and_says_what_stops_it(tmp_path, relay):
    command = ["nohup", *ARBITER, "serve", "--data", tmp_path / "data"]
    async with Service(tmp_path, "--relay", relay.url, command=command) as service:
        service.process.send_signal(signal.SIGHUP)
        pids = {"supervisor": service.process.pid, **service.children()}
        with_numba = {role for role, pid in pids.items() if "numba" in Path(f"/proc/{pid}/maps").read_text()}
        assert with_numba == {"roles", "disputes", "worker"}
        await eventually(service.is_ready)
    assert [line.split()[-1] for line in service.log.splitlines() if "stopping" in line] == ["signal=SIGTERM"]


async def test_no_password_is_in_a_process_list_a_log_or_the_status(tmp_path, relay, cluster):
    database = cluster.new_database().replace("@", ":hunter2@", 1)
    with redis_server("--requirepass", "hunter2") as url:
        arguments = "--database", database, f"--redis={url}?password=hunter2", "--relay", relay.url
        async with Service(tmp_path, *arguments) as service:
            pids = service.process.pid, *service.children().values()
            shown = [Path(f"/proc/{pid}/cmdline").read_text() for pid in pids]
            shown += [str(await service.get("/api/v1/status")), service.log]
    assert len(shown) == 9
    assert "hunter2" not in "".join(shown)


async def test_the_manuals_acl_is_enough_to_rule(tmp_path, relay):
    (rules,) = re.findall(r"^user arbiter (.*)", (ROOT / "docs/deployment.md").read_text(), re.M)
    match = Match(BLACK_WINS, start=time.time() - 2 * DAY_S)
    match.dispute(at=time.time())
    with redis_server("--user", "arbiter", *rules.split()) as url:
        as_arbiter = url.replace("unix://", "unix://arbiter:PASSWORD@")
        async with Service(tmp_path, "--relay", relay.url, "--redis", as_arbiter) as service:
            relay.add(*match.events)
            await service.match(match.id, status="final")
        with Bus(url) as bus:
            assert bus.redis.acl_log() == []
