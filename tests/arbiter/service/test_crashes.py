"""Real processes, really killed. `ops/soak` does this fifty times over."""

import asyncio
import json
import os
import signal
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import redis

from arbiter.service import private_redis
from arbiter.settings import default_data
from engine.evidence import DAY_S
from engine.gomoku.protocol import RULING
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.redis_server import redis_server
from tests.support.service import ARBITER, Service, is_running, run_arbiter
from tests.support.waiting import eventually


def dispute_on(relay):
    match = Match(BLACK_WINS, start=time.time() - 2 * DAY_S)
    match.dispute(at=time.time())
    relay.add(*match.events)
    return match


async def ruled(relay, *matches):
    ids = {match.id for match in matches}
    await eventually(lambda: ids <= {ruling.tag("g") for ruling in relay.of_kind(RULING)}, 90)


def assert_one_ruling_each_and_spaced(relay, matches, spacing_s=3):
    sent = {event.id: event.tag("g") for _, event in relay.published}
    assert sorted(sent.values()) == sorted(match.id for match in matches)
    assert min(later - earlier for (earlier, _), (later, _) in pairwise(relay.published)) >= spacing_s


async def test_the_service_recovers_from_a_kill_of_each_process(tmp_path, relay):
    async with Service(tmp_path, "--relay", relay.url) as service:
        matches = []
        for roles in ["redis-server", "watcher"], ["api", "watcher", "publisher", "disputes", "worker"]:
            matches.append(dispute_on(relay))
            children = service.children()
            for role in roles:
                os.kill(children[role], signal.SIGKILL)
            matches.append(dispute_on(relay))
            await ruled(relay, *matches)
            assert not any(is_running(children[role]) for role in roles)
        for match in matches:
            await service.match(match.id, status="final")
        assert_one_ruling_each_and_spaced(relay, matches)


async def test_flushing_redis_loses_nothing_and_a_backup_of_the_running_service_has_it_all(tmp_path, relay):
    async with Service(tmp_path, "--relay", relay.url) as service:
        witnessed = dispute_on(relay)
        await service.match(witnessed.id, status="final")
        await run_arbiter("hide", witnessed.white.pubkey, "--data", service.data)
        before = (await run_arbiter("export", "--data", service.data)).stdout.splitlines()
        with redis.Redis.from_url(private_redis.url(service.data)) as client:
            client.flushall()
        later = dispute_on(relay)
        await service.match(later.id, status="final")

        async def is_whole_again():
            found = await service.get("/api/v1/status")
            return found and (found["ready"], found["workers"], found["pubkey"]) == (True, 2, service.pubkey)

        await eventually(is_whole_again, 60, 0.2)
        assert (await run_arbiter("backup", tmp_path / "backup", "--data", service.data)).returncode == 0
    assert arbiter("restore", tmp_path / "backup", "--data", tmp_path / "restored").exit_code == 0
    after = arbiter("export", "--data", tmp_path / "restored").stdout.splitlines()
    assert {line for line in before[:-1] if "signed_ruling" not in line} < set(after)
    assert sum("signed_ruling" in line for line in after) == 2
    assert_one_ruling_each_and_spaced(relay, [witnessed, later])


async def test_children_exit_with_a_killed_supervisor_and_the_next_start_recovers(tmp_path, relay):
    async with Service(tmp_path, "--relay", relay.url) as service:
        before = dispute_on(relay)
        await ruled(relay, before)
        children, pubkey = service.children(), service.pubkey
        await service.stop(signal.SIGKILL)
        await eventually(lambda: not any(map(is_running, children.values())), every_s=0.2)
        meanwhile = dispute_on(relay)
        await service.start()
        await ruled(relay, meanwhile)
        assert service.pubkey == pubkey
        assert_one_ruling_each_and_spaced(relay, [before, meanwhile])


async def test_a_redis_that_is_left_over_is_stopped_before_the_next_is_awaited(tmp_path, relay):
    async with Service(tmp_path, "--relay", relay.url) as service:
        left_over = service.children()["redis-server"]
        service.kill("redis-watchdog")
        await service.stop(signal.SIGKILL)
        assert is_running(left_over)
        await service.start()
        assert not is_running(left_over)


async def test_two_services_on_postgresql_rule_once_and_take_over_from_each_other(tmp_path, relay, cluster):
    key("arbiter").save(tmp_path / "key.json")
    with redis_server() as url:
        arguments = "--relay", relay.url, "--redis", url, "--sk-file", tmp_path / "key.json"
        arguments += "--database", cluster.new_database(), "--pace", 1  # A takeover is longer than any slot.
        async with Service(tmp_path / "a", *arguments) as first:
            matches = [dispute_on(relay)]
            await ruled(relay, *matches)
            async with Service(tmp_path / "b", *arguments) as second:
                await eventually(lambda: second.log.count("standing by") == 3)
                matches += [dispute_on(relay) for _ in range(3)]
                await eventually(lambda: len(relay.of_kind(RULING)) >= 3)
                for pid in [first.process.pid, *first.children().values()]:
                    os.kill(pid, signal.SIGKILL)
                matches.append(dispute_on(relay))
                await ruled(relay, *matches)
                await second.match(matches[-1].id, status="final")
                assert "published a ruling" in second.log
    assert_one_ruling_each_and_spaced(relay, matches, 1)


async def test_each_part_runs_alone_and_only_the_publisher_has_the_key(tmp_path, relay):
    signer = key("arbiter")
    signer.save(tmp_path / "key.json")
    with redis_server() as url:
        parts = [
            ["watcher", "--relay", relay.url],
            ["worker"],
            [
                "publisher",
                "--relay",
                relay.url,
                "--sk-file",
                str(tmp_path / "key.json"),
                "--log-format",
                "json",
            ],
        ]
        environment = os.environ | {"ARBITER_REDIS": url}
        processes = [
            subprocess.Popen([*ARBITER, *part], env=environment, stderr=subprocess.PIPE) for part in parts
        ]
        try:
            async with Service(tmp_path, command=[*ARBITER, "api", "--redis", url]) as api:
                verdict = await api.match(dispute_on(relay).id, status="final")
        finally:
            for process in processes:
                process.terminate()
            logs = [(await asyncio.to_thread(process.communicate, timeout=30))[1] for process in processes]
        with redis.Redis.from_url(url) as client:
            client.config_set("rdbcompression", "no")
            stored = b"".join(client.dump(name) or b"" for name in client.scan_iter())
    stored += b"".join(path.read_bytes() for path in Path(default_data()).glob("arbiter.db*"))
    assert [process.returncode for process in processes] == [0, 0, 0]
    (line,) = (
        line for line in map(json.loads, logs[2].splitlines()) if line["message"] == "published a ruling"
    )
    assert (line["level"], line["role"], line["ruling"]) == ("info", "publisher", verdict["ruling"])
    assert signer.pubkey.encode() in stored
    assert signer.secret.hex().encode() not in stored + b"".join(logs)
