import asyncio
import sys
from contextlib import AsyncExitStack, suppress

import pytest


@pytest.fixture
async def start(tmp_path):
    """Starts `arbiter gomoku` as a process, for a test that signals it or needs its main thread."""
    async with AsyncExitStack() as stack:

        async def end(process):
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

        async def started(*arguments):
            pipe = asyncio.subprocess.PIPE
            command = [sys.executable, "-P", "-m", "arbiter", "gomoku", *map(str, arguments)]
            process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe, cwd=tmp_path)
            stack.push_async_callback(end, process)
            return process

        yield started
