"""What the supervisor keeps to itself, and what stops it."""

import shutil
import signal
from pathlib import Path

import pytest

from arbiter.keys import Key
from arbiter.service import supervisor
from arbiter.settings import Settings
from tests.support.matches import key
from tests.support.service import ARBITER, Service
from tests.support.waiting import eventually


async def test_the_supervisor_announces_the_key_without_ever_holding_its_secret(
    tmp_path, relay, store, monkeypatch
):
    signer = key("arbiter")
    signer.save(tmp_path / "key.json")
    monkeypatch.setattr(Key, "__init__", lambda *_: pytest.fail("the supervisor has a secret key"))
    async with supervisor.running(Settings(data=str(tmp_path), redis=store.url, relays=[relay.url], port=0)):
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


async def test_a_redis_that_restarts_empty_gets_its_workers_and_settings_back(tmp_path, relay):
    async with Service(tmp_path, "--relay", relay.url, "--max-store", "32MB") as service:
        shutil.rmtree(service.data / "appendonlydir")
        service.kill("redis-server")
        await eventually(lambda: "child=redis" in service.log)

        async def is_whole_again():
            found = await service.get("/api/v1/status")
            expected = True, 2, service.pubkey, 32 * 2**20
            return (
                found
                and (found["ready"], found["workers"], found["pubkey"], found["store"]["max_bytes"])
                == expected
            )

        await eventually(is_whole_again, 60, 0.2)
