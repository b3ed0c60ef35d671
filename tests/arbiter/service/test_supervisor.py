"""What the supervisor keeps to itself, and what stops it."""

import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

from engine.evidence import DAY_S
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.redis_server import redis_server
from tests.support.service import ARBITER, ROOT, Service
from tests.support.waiting import eventually
from workers.bus import Bus


def has_in_memory(pid, *secrets):
    regions = re.findall(r"^(\w+)-(\w+) rw-p", Path(f"/proc/{pid}/maps").read_text(), re.M)
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        for start, end in ((int(start, 16), int(end, 16)) for start, end in regions):
            with suppress(OSError):  # It has been given back meanwhile.
                content = os.pread(memory.fileno(), end - start, start)
                if any(secret in content for secret in secrets):
                    return True
    return False


async def test_the_key_is_announced_and_its_secret_is_in_no_process_but_the_publisher(tmp_path, relay):
    signer = key("arbiter")
    signer.save(tmp_path / "key.json")
    async with Service(tmp_path, "--relay", relay.url, "--sk-file", tmp_path / "key.json") as service:
        assert service.pubkey == signer.pubkey
        pids = {"supervisor": service.process.pid, **service.children()}
        secrets = signer.secret, signer.secret.hex().encode()
        assert [role for role, pid in pids.items() if has_in_memory(pid, *secrets)] == ["publisher"]


async def test_under_nohup_the_service_outlives_a_hang_up_and_says_what_stops_it(tmp_path, relay):
    command = ["nohup", *ARBITER, "serve", "--data", tmp_path / "data"]
    async with Service(tmp_path, "--relay", relay.url, command=command) as service:
        service.process.send_signal(signal.SIGHUP)
        pids = {"supervisor": service.process.pid, **service.children()}
        with_numba = {role for role, pid in pids.items() if "numba" in Path(f"/proc/{pid}/maps").read_text()}
        assert with_numba == {"supervisor", "disputes", "worker"}
        await eventually(service.is_ready)
    assert [line.split()[-1] for line in service.log.splitlines() if "stopping" in line] == ["signal=SIGTERM"]


async def test_the_service_needs_no_input_and_no_room_for_its_output(tmp_path, relay, cluster):
    """On PostgreSQL, since SQLite itself reserves the standard descriptors."""
    command = ["sh", "-c", 'exec "$@" <&- >/dev/full', "sh", *ARBITER, "serve", "--data", tmp_path / "data"]
    arguments = "--relay", relay.url, "--database", cluster.new_database()
    async with Service(tmp_path, *arguments, command=command) as service:
        assert await service.stop() == 0


async def test_ctrl_c_while_the_key_is_read_is_a_plain_stop(tmp_path, relay):
    os.mkfifo(sk_file := tmp_path / "key")
    command = ["setsid", *ARBITER, "serve", "--data", tmp_path / "data"]
    service = Service(tmp_path, "--relay", relay.url, "--sk-file", sk_file, command=command)
    await service.start(wait=False)
    with sk_file.open("w"):  # This returns once the key is being read.
        os.killpg(service.process.pid, signal.SIGINT)
        assert service.process.wait(60) == 0, service.log


async def test_no_password_is_in_a_process_list_a_log_or_the_status(tmp_path, relay, cluster):
    database = cluster.new_database().replace("@", ":hunter2@", 1)
    with redis_server("--requirepass", "hunter2") as url:
        arguments = "--database", database, f"--redis={url}?password=hunter2", "--relay", relay.url
        async with Service(tmp_path, *arguments) as service:
            pids = service.process.pid, *service.children().values()
            shown = [Path(f"/proc/{pid}/cmdline").read_text() for pid in pids]
            shown += [str(await service.get("/api/v1/status")), service.log]
    assert len(shown) == 8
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
