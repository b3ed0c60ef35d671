"""Waiting for something to become true, and finding a port."""

import asyncio
import inspect
import socket


async def eventually(check, timeout_s=30, every_s=0.02):
    """The first true value of `check()`, which may be async. The limit only stops a hung test."""
    deadline = asyncio.get_running_loop().time() + timeout_s
    while True:
        value = check()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if asyncio.get_running_loop().time() > deadline:
            raise AssertionError(f"still false after {timeout_s} s: {inspect.getsource(check).strip()}")
        await asyncio.sleep(every_s)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
