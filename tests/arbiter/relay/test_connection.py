"""One connection, against the ways in which relays differ."""

import asyncio

import pytest

from arbiter.relay.connection import Refused, Silent, connect
from engine.nip04 import DM
from tests.arbiter.relay.helpers import ANN, NOTES, note, timed
from tests.support.matches import key
from tests.support.network import Network
from tests.support.relay import APP_DATA, DIFFERENCES, FaultyRelay
from tests.support.world import now, on_skipping_clock


def connection_to(relay):
    dial = Network([relay]).dial
    return connect(relay.url, ANN, dial=dial, clock=now)


@pytest.mark.parametrize("difference", DIFFERENCES)
@on_skipping_clock
async def test_a_subscription_brings_what_is_published_and_nothing_older(difference):
    relay, pushed = FaultyRelay(now, **DIFFERENCES[difference]), []
    relay.add(*(note(age_s=age_s) for age_s in range(1, 20)))
    async with connection_to(relay) as connection:
        await connection.subscribe(NOTES, pushed.append)
        assert relay.served <= 2
        took_s, receipt = await timed(connection.publish(event := note("new")))
        assert receipt.accepted and took_s < 1
        assert pushed == [event]


@pytest.mark.parametrize("sends_ok", [True, False])
@pytest.mark.parametrize("mode", ["hides_dms", "hints_at_auth", "withhold_dms"])
@on_skipping_clock
async def test_we_sign_in_when_it_is_offered_and_get_our_dms(mode, sends_ok):
    relay, pushed = FaultyRelay(now, sends_ok=sends_ok, **{mode: True}), []
    old, new = (key("host").sign(DM, [["p", ANN.pubkey]], text, int(now())) for text in "ab")
    relay.add(old)
    async with connection_to(relay) as connection:
        reading = connection.query({"kinds": [DM]})
        page, _ = await asyncio.gather(reading, connection.subscribe([{"kinds": [DM]}], pushed.append))
        relay.add(new)
        await asyncio.sleep(1)
    assert ([entry.id for entry in page.entries], pushed) == ([old.id], [new])
    assert len(relay.sign_ins) == 1


@on_skipping_clock
async def test_app_data_that_only_its_author_may_read_is_found_again():
    relay = FaultyRelay(now, hides_app_data=True)
    relay.add(event := ANN.sign(APP_DATA, [["d", "ladder"]], "", int(now())))
    async with connection_to(relay) as connection:
        assert await connection.serves(event)


@on_skipping_clock
async def test_a_failed_sign_in_gives_the_relays_reason_each_time():
    relay = FaultyRelay(now, require_auth=True, fail_auth=True)
    async with connection_to(relay) as connection:
        for _ in range(2):
            with pytest.raises(Refused, match=r"auth-required: .*needs serviceUrl"):
                await connection.query({"kinds": [1]})
        receipt = await connection.publish(note())
    assert len(relay.requests) == 2, "a request is not repeated without a sign-in"
    assert receipt.prefix == "auth-required" and "needs serviceUrl" in receipt.message


@on_skipping_clock
async def test_an_event_that_gets_no_ok_and_is_not_served_was_not_taken():
    async with connection_to(FaultyRelay(now, sends_ok=False, swallow=lambda _: True)) as connection:
        with pytest.raises(Silent):
            await connection.publish(note())


@on_skipping_clock
async def test_a_frame_that_would_close_the_socket_is_not_sent():
    async with connection_to(FaultyRelay(now)) as connection:
        with pytest.raises(Refused, match="131,072 bytes"):
            await connection.query({"authors": [ANN.pubkey] * 2000})
        await connection.probe()
