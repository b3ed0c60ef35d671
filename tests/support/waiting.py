"""Waiting for something to become true, and finding a port."""

import asyncio
import inspect
import secrets
import socket
from collections import deque

_PORTS = range(20_000, 32_000)
_claims = deque()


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
    """One that stays free while a process starts or a relay is down, although other tests are running.

    The kernel gives out only higher ones. A UDP socket of the same number keeps it from the other tests.
    """
    if len(_claims) > 100:
        _claims.popleft().close()
    while True:
        address, claim = ("127.0.0.1", secrets.choice(_PORTS)), socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(address)
            with socket.socket() as probe:
                probe.bind(address)
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return address[1]
