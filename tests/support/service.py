"""The real service, in processes of its own.

async with Service(tmp_path, "--relay", relay.url) as service:
    verdict = await service.get(f"/api/v1/matches/{match.id}")
"""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import aiohttp

from arbiter.nostr import nip19
from tests.support.waiting import eventually, free_port

ARBITER = [sys.executable, "-m", "arbiter"]
ROOT = Path(__file__).parents[2]


class Service:
    """`arbiter serve` with these arguments, ready when entered. Without `--relay` it runs its own.

    `tuning` changes settings that have no option, such as `spacing_s`.
    """

    def __init__(self, folder, *arguments, command=None, cwd=ROOT, **tuning):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data = self.folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        program = [sys.executable, "-m", "tests.support.tuned", json.dumps(tuning)] if tuning else ARBITER
        self._command = [
            *(command or [*program, "serve", "--data", self.data]),
            "--port",
            self.port,
            *arguments,
        ]
        self._cwd = cwd
        self.process = None

    async def start(self, wait=True):
        with (self.folder / "service.log").open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self._command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self._cwd
            )
        if wait:
            await eventually(self.is_ready, 90, 0.1)
        return self

    async def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        await eventually(lambda: self.process.poll() is not None)
        return self.process.returncode

    async def __aenter__(self):
        try:
            return await self.start()
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *_):
        await self.stop()
        print(self.log[-20_000:])  # pytest shows it if the test fails.

    @property
    def log(self):
        return (self.folder / "service.log").read_text()

    @property
    def pubkey(self):
        return nip19.to_hex(re.findall(r"^Arbiter +(\w+)", self.log, re.M)[-1])

    @property
    def relay_url(self):
        return re.findall(r"^Relays +(\S+)", self.log, re.M)[-1]

    async def is_ready(self):
        assert self.process.poll() is None, self.log
        return await self.get("/readyz") is not None

    async def get(self, path):
        """The JSON at this path, or None unless the answer is 200."""
        try:
            timeout = aiohttp.ClientTimeout(total=10)
            async with (
                aiohttp.ClientSession(timeout=timeout) as session,
                session.get(self.url + path) as response,
            ):
                return await response.json() if response.status == 200 else None
        except (aiohttp.ClientError, TimeoutError):
            return None

    async def match(self, match_id, **expected):
        """Wait for a match's verdict to have these fields."""

        async def verdict_as_expected():
            verdict = await self.get(f"/api/v1/matches/{match_id}")
            return verdict if verdict and expected.items() <= verdict.items() else None

        return await eventually(verdict_as_expected, 60, 0.2)

    def children(self):
        """Process ids by role. The private Redis is `redis-server`."""
        listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,comm="], text=True)
        rows = [line.split(None, 2) for line in listing.splitlines()]

        def started_by(parent):
            return {name: int(pid) for pid, its_parent, name in rows if int(its_parent) == parent}

        found = started_by(self.process.pid)
        for pid in started_by(found.get("redis-server")).values():
            found["redis-watchdog"] = pid
        return found

    def kill(self, role):
        os.kill(self.children()[role], signal.SIGKILL)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False)
    return state.stdout.strip()[:1] not in ("", "Z")


async def run_arbiter(*arguments, stdin=b""):
    """Run a command to its end, without blocking the relays that this test serves."""
    command = [*ARBITER, *map(str, arguments)]
    result = await asyncio.to_thread(subprocess.run, command, input=stdin, capture_output=True, timeout=120)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result
