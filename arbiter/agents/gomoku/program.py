"""Another program that we talk to in lines, and that never outlives us.

It runs in a process group of its own, since the command may be a script that starts the real engine. A
shell in that group waits on a pipe from us, and kills the group when the pipe closes. The kernel closes
it even if we are killed with SIGKILL.
"""

import asyncio
import re
from asyncio.subprocess import PIPE, Process
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

_KEEPER = ("/bin/sh", "-c", "trap '' HUP; read _; kill -s KILL 0")
_END_WAIT_S = 1


class Program:
    def __init__(self, keeper: Process, process: Process, max_line_bytes: int) -> None:
        self._keeper, self._process, self._max_line_bytes = keeper, process, max_line_bytes
        self._lines: deque[bytes] = deque()
        self._unfinished_line = b""

    @classmethod
    async def start(cls, command: Sequence[str], max_line_bytes: int) -> Self:
        keeper = await asyncio.create_subprocess_exec(*_KEEPER, stdin=PIPE, process_group=0)
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, process_group=keeper.pid
            )
        except BaseException:
            await _release(keeper)
            raise
        return cls(keeper, process, max_line_bytes)

    def send(self, *lines: str) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write("".join(f"{line}\r\n" for line in lines).encode())

    async def next_line(self) -> str | None:
        """None once its output has ended. Lines end in CR, LF or both, and long ones are cut."""
        assert self._process.stdout
        while not self._lines:
            chunk = await self._process.stdout.read(65_536)
            *lines, rest = re.split(rb"[\r\n]", self._unfinished_line + (chunk or b"\n"))
            self._unfinished_line = rest[: self._max_line_bytes]
            self._lines.extend(line[: self._max_line_bytes] for line in lines if line.strip())
            if not chunk and not self._lines:
                return None
        return self._lines.popleft().decode("utf-8-sig", "replace").strip()

    async def how_it_ended(self) -> str:
        status = await self._process.wait()
        return f"exit status {status}" if status >= 0 else f"signal {-status}"

    async def end(self, farewell: str | None = None) -> None:
        """Kill it, after a second in which to obey `farewell` if there is one."""
        try:
            if farewell:
                self.send(farewell)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._process.wait(), _END_WAIT_S)
        finally:
            await _release(self._keeper)
        with suppress(TimeoutError):  # Its pipes close only once they have been read to the end.
            await asyncio.wait_for(self._process.communicate(), _END_WAIT_S)
        assert self._process.stdin
        self._process.stdin.close()


async def _release(keeper: Process) -> None:
    assert keeper.stdin
    keeper.stdin.close()
    await keeper.wait()
