"""The inbox, straight from the relays."""

import asyncio

import pytest

from arbiter.agents.gomoku import ArbiterError, following
from engine.evidence import DAY_S
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.waiting import eventually

ME = key("me")


async def soon(awaitable):
    """The limit only stops a hung test, and is far below the time of the safety read."""
    return await asyncio.wait_for(awaitable, 30)


async def until_quiet(relay):
    """Waits for the subscription and the first round of reading, which ends with our match."""
    await eventually(lambda: any("#g" in filters[0] for filters in relay.requests))
    while True:
        count = len(relay.requests)
        for _ in range(30):  # Short sleeps, so that a stalled process does not pass for a quiet client.
            await asyncio.sleep(0.01)
        if len(relay.requests) == count:
            return count


async def test_a_match_from_invitation_to_result_and_a_pushed_move_costs_no_request(client_of, relay, clock):
    client = client_of(ME)
    items = client.inbox()
    match = Match(start=clock(), accepted=False, invite=ME.pubkey)
    relay.add(match.challenge)
    assert (await soon(anext(items))).type == "invitation"
    await client.accept(match.id)
    for ply in range(1, 10, 2):
        requests = len(relay.requests)
        relay.add(match.move(ply, BLACK_WINS[ply - 1], at=clock()))
        item = await soon(anext(items))
        assert (item.type, item.moves) == ("turn" if ply < 9 else "sign-result", BLACK_WINS[:ply])
        assert ply == 1 or len(relay.requests) == requests
        await (client.move(item.id, BLACK_WINS[ply], ply=item.ply) if ply < 9 else client.result(item.id))
    assert await client.wait(timeout_s=0) == []


async def test_it_wakes_when_a_deadline_passes_and_when_a_dispute_becomes_possible(client_of, relay, clock):
    late = Match(["h8"], start=clock() - DAY_S - 19, black=ME)
    unsigned = Match(BLACK_WINS, start=clock() - DAY_S - 98, black=ME)
    unsigned.result(ME, "first")
    relay.add(*late.events, *unsigned.events)
    waits = [client_of(ME).wait(types=[name]) for name in ("claim-timeout", "dispute")]
    (claim,), (dispute,) = await soon(asyncio.gather(*waits))
    assert (claim.id, dispute.id) == (late.id, unsigned.id)
    assert (await client_of(ME).timeout(late.id)).verdict.settled_by == "timeout"
    assert (await client_of(ME).dispute(unsigned.id)).verdict.status == "disputed"


@pytest.mark.parametrize("fault", ["restart", "closed subscription", "no pushes", "move dated ahead"])
async def test_a_move_is_not_missed(client_of, staged, relay, clock, monkeypatch, fault):
    if fault == "no pushes":
        monkeypatch.setattr(following, "SAFETY_READ_S", 1)
        relay.pushing = False
    match = staged(white=ME)
    waiting = asyncio.create_task(client_of(ME).wait())
    await until_quiet(relay)
    assert not waiting.done()
    if fault == "restart":
        await relay.stop()
    elif fault == "closed subscription":
        relay.close_subscriptions()
    relay.add(match.play("h8", at=clock() + (602 if fault == "move dated ahead" else 0)))
    if fault == "restart":
        await relay.listen()
    assert [(item.type, item.ply) for item in await soon(waiting)] == [("turn", 2)]


async def test_a_strangers_junk_costs_no_request_and_an_opponents_flood_hides_no_move(
    client_of, staged, relay, clock, monkeypatch
):
    monkeypatch.setattr(following, "_MAX_PUSHED_BYTES", 2000)
    monkeypatch.setattr(following, "_LEAST_GAP_S", 0)
    match = staged(white=ME)
    waiting = asyncio.create_task(client_of(ME).wait())
    requests = await until_quiet(relay)
    relay.add(*(match.move(1, "h8", key(n), at=clock()) for n in range(20)))
    assert await until_quiet(relay) == requests
    relay.add(*(match.move(1, f"junk {n}", at=clock()) for n in range(20)), match.play("h8", at=clock()))
    assert [item.moves for item in await soon(waiting)] == [["h8"]]


async def test_an_item_that_stays_due_is_given_again_but_not_an_invitation(client_of, staged, monkeypatch):
    monkeypatch.setattr(following, "SAFETY_READ_S", 0.2)
    staged(black=ME)
    staged(accepted=False, invite=ME.pubkey)
    items = client_of(ME).inbox()
    types = [(await soon(anext(items))).type for _ in range(4)]
    assert sorted(types) == ["invitation", "turn", "turn", "turn"]


async def test_a_rewritten_move_does_not_take_a_win_out_of_the_inbox(client_of, staged, relay):
    match = staged(BLACK_WINS[:-1], black=ME)
    await client_of(ME).move(match.id, "l8")
    relay.add(match.move(8, "l8", at=match.time - 1))
    assert [(item.type, item.moves) for item in await client_of(ME).wait()] == [("sign-result", BLACK_WINS)]


async def test_a_dead_relay_is_an_error_only_if_there_is_no_other(client_of, staged, relay, other_relay):
    staged(black=ME)
    await other_relay.stop()
    assert [item.type for item in await soon(client_of(ME, other_relay).wait(timeout_s=0))] == ["turn"]
    await relay.stop()
    with pytest.raises(ArbiterError, match="no relay could be read"):
        await soon(client_of(ME).wait())
    with pytest.raises(ArbiterError, match="not a type of inbox item"):
        await client_of(ME).wait(types=["move"])


@pytest.mark.parametrize("moves", [[], ["h8"]], ids=["a challenge is accepted", "a late opponent moves"])
@pytest.mark.parametrize("backdated", [False, True])
async def test_a_turn_is_found_however_long_ago_we_signed(client_of, staged, relay, clock, moves, backdated):
    match = staged(moves, accepted=bool(moves), black=ME)
    clock.skip(20 * DAY_S)
    client = client_of(ME)
    assert await client.wait(timeout_s=0) == []
    at = None if backdated else clock()
    relay.add(match.play("a1", at=at) if moves else match.accept(match.white, at=at))
    assert [(item.type, item.id) for item in await client.wait(timeout_s=0)] == [("turn", match.id)]


@pytest.mark.parametrize("still_refused", [False, True])
async def test_waiting_sends_a_move_that_no_relay_took(client_of, staged, relay, caplog, still_refused):
    match = staged(["h8"], white=ME)
    relay.refuse = lambda event: "blocked: the disk is full"
    with pytest.raises(ArbiterError, match="it is saved"):
        await client_of(ME).move(match.id, "a1")
    waiting = asyncio.create_task(client_of(ME).wait())
    if still_refused:
        await eventually(lambda: "the disk is full" in caplog.text)
    relay.refuse = lambda event: None
    await eventually(lambda: relay.published[0][1].id in relay.events, timeout_s=10)
    assert {event.id for _, event in relay.published} == {relay.published[0][1].id}
    waiting.cancel()
