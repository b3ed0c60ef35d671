"""Several relays as one: the limit on bytes, and subscriptions that come back."""

import asyncio
import time
from functools import partial

import pytest

from arbiter.relay import pool
from arbiter.relay.connection import Refused, connect
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from tests.support.matches import key
from tests.support.waiting import eventually

ANN = key("ann")


async def test_heavy_events_use_up_only_their_own_filters_bytes(relay):
    now = int(time.time())
    light = ANN.sign(2, [], "light", now - 100)
    relay.add(light, *(ANN.sign(1, [], "x" * 10_000, now - n) for n in range(30)))
    async with RelayPool([relay.url]) as relays:
        events, failures = await relays.read([{"kinds": [1]}, {"kinds": [2]}], max_bytes=100_000)
        assert (len(events), light in events) == (10, True)
        assert failures == {relay.url: "it holds over 100,000 bytes of such events"}
        assert (await relays.read([{"kinds": [1]}], max_bytes=320_000)).failures == {}


async def test_a_subscription_starts_again_when_a_read_finds_its_connection_silent(relay, monkeypatch):
    monkeypatch.setattr(pool, "connect", partial(pool.connect, timeout_s=0.5))
    pushed, starts = [], []
    async with RelayPool([relay.url]) as relays:
        following = asyncio.create_task(
            relays.follow([{"kinds": [1]}], pushed.append, lambda: starts.append(1))
        )
        await eventually(lambda: starts)
        relay.go_silent()
        with pytest.raises(RelayError):
            await relays.read([{"kinds": [1]}])
        await eventually(lambda: len(starts) == 2)
        relay.add(ANN.sign(1, [], "back", int(time.time())))
        await eventually(lambda: pushed)
        following.cancel()
        await asyncio.wait([following])


async def test_a_failed_sign_in_gives_the_relays_reason_each_time(relay):
    relay.require_auth = relay.fail_auth = True
    async with connect(relay.url) as connection:
        for _ in range(2):
            with pytest.raises(Refused, match=r"auth-required: .*needs serviceUrl"):
                await connection.query({"kinds": [1]})
        receipt = await connection.publish(key(1).sign(1, [], "", int(time.time())))
    assert len(relay.requests) == 2, "a request is not repeated without a sign-in"
    assert receipt.prefix == "auth-required" and "needs serviceUrl" in receipt.message
