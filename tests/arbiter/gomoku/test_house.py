"""The house player on a relay."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from arbiter.agents.gomoku import HousePlayer
from arbiter.demo.gomoku import play_demo_match
from engine.evidence import DAY_S
from tests.support.matches import BLACK_WINS, key
from tests.support.waiting import eventually

BOT, GUEST = key("bot"), key("guest")


@pytest.fixture
def house(client_of):
    @asynccontextmanager
    async def running(player=BOT, **settings):
        task = asyncio.create_task(HousePlayer(client_of(player), **{"poll_s": 0.05} | settings).run())
        try:
            yield
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    return running


@pytest.fixture
def invite(staged):
    return lambda **settings: staged(accepted=False, invite=BOT.pubkey, **settings)


@pytest.fixture
def by_bot(relay):
    def events(kind, match=None):
        own = (event for event in relay.of_kind(kind) if event.pubkey == BOT.pubkey)
        return [event for event in own if match is None or event.tag("g") == match.id]

    return events


@pytest.fixture
def a_few_rounds(relay):
    """Waits until the bot has looked for challenges three more times."""

    def rounds():
        return sum("#p" in filters[0] and "until" not in filters[0] for filters in relay.requests)

    async def wait():
        target = rounds() + 3
        await eventually(lambda: rounds() >= target)

    return wait


async def test_two_house_players_play_to_agreement(house, client_of, relay):
    match = (await client_of(GUEST).challenge(BOT.pubkey)).match
    async with house(poll_s=600, seed=1), house(GUEST, poll_s=600, seed=2, depth=1):
        await eventually(lambda: len(relay.of_kind(4424)) == 2, timeout_s=90)
    verdict = await client_of(None).show(match)
    assert (verdict.settled_by, verdict.outcome.reason, verdict.ignored) == ("agreement", "five", [])


async def test_invitations_are_taken_at_once_and_open_challenges_after_the_wait(
    house, invite, staged, by_bot, clock, relay, a_few_rounds
):
    relay.pushing = False
    anyones, elsewhere = staged(accepted=False), staged(accepted=False, invite=GUEST.pubkey)
    async with house():
        invitation = invite()
        await eventually(lambda: by_bot(4421, invitation))
        await a_few_rounds()
        assert len(by_bot(4421)) == 1
        clock.skip(1800)
        await eventually(lambda: by_bot(4421, anyones))
        await a_few_rounds()
    assert not by_bot(4421, elsewhere)


async def test_places_are_limited_shared_and_freed_by_timeouts(house, invite, by_bot, clock, a_few_rounds):
    greedy = [invite(black=GUEST) for _ in range(3)]
    clock.skip(5)
    others = [invite() for _ in range(3)]
    async with house(max_matches=4):
        await eventually(lambda: len(by_bot(4421)) == 4)
        await a_few_rounds()
    async with house(max_matches=4):
        await a_few_rounds()
        assert [sum(len(by_bot(4421, match)) for match in group) for group in (greedy, others)] == [2, 2]
        clock.skip(DAY_S + 10)
        await eventually(lambda: len(by_bot(4421)) == 6 and len(by_bot(4424)) == 4)
    assert all('"timeout"' in claim.content for claim in by_bot(4424))


async def test_it_resumes_signs_and_disputes_after_a_day(house, staged, by_bot, clock, relay, a_few_rounds):
    match = staged(BLACK_WINS[:-1], black=BOT)
    async with house():
        await eventually(lambda: by_bot(4424))
    relay.add(match.result(match.white, "second", at=clock()))
    clock.skip(DAY_S - 100)
    async with house():
        await a_few_rounds()
        assert not by_bot(4425)
        clock.skip(100)
        await eventually(lambda: by_bot(4425))
    async with house():
        await a_few_rounds()
    assert [event.kind for _, event in relay.published] == [4422, 4424, 4425]


async def test_it_plays_on_if_a_move_crossed_with_its_claim(house, staged, by_bot, relay, clock):
    match = staged(white=BOT)
    clock.skip(DAY_S)
    relay.refuse = lambda event: (
        relay.add(match.play("h8", at=event.created_at)) if event.kind == 4424 else None
    )
    async with house():
        await eventually(lambda: by_bot(4424) and by_bot(4422))


async def test_it_signs_its_own_loss(house, staged, client_of, by_bot):
    match = staged(BLACK_WINS, white=BOT)
    async with house():
        await eventually(lambda: by_bot(4424))
    assert (await client_of(match.black).result(match.id)).verdict.settled_by == "agreement"


async def test_it_outlasts_an_outage_and_a_refusal_with_one_move(house, staged, by_bot, relay):
    staged(["h8"], white=BOT)
    await relay.stop()
    relay.refuse = lambda event: "blocked: not now"
    async with house():
        await asyncio.sleep(0.1)
        await relay.listen()
        await eventually(lambda: len(relay.published) >= 2)
        relay.refuse = lambda event: None
        await eventually(lambda: by_bot(4422))
    assert len({event.id for _, event in relay.published}) == 1


async def test_hostile_matches_neither_stop_it_nor_keep_its_place(
    house, staged, invite, by_bot, relay, clock
):
    relay.page_size = 100
    buried = staged(white=BOT)
    relay.add(*(buried.move(1, f"junk {number}", at=buried.time + 1) for number in range(150)))
    holed = staged(white=BOT)
    relay.add(holed.move(2, "a1"), holed.move(3, "a2"))
    relay.add(
        BOT.sign(4421, [["g", "0" * 64]], "", int(clock())), BOT.sign(4421, [["g", "../x"]], "", int(clock()))
    )
    clock.skip(DAY_S + 100)
    async with house(max_matches=2):
        honest = invite()
        await eventually(lambda: by_bot(4421, honest))
    assert by_bot(4424) == []


@pytest.mark.parametrize(("sign_results", "status"), [(True, "final"), (False, "ended")])
async def test_demo_matches_of_the_same_keys_can_run_together(relay, clock, sign_results, status):
    date = clock()
    games = [
        play_demo_match(relay.url, BOT, GUEST, lambda: date, s, sign_results=sign_results) for s in (1, 1, 5)
    ]
    one, same, other = verdicts = await asyncio.gather(*games)
    assert [(verdict.status, verdict.ignored) for verdict in verdicts] == [(status, [])] * 3
    assert one.moves == same.moves != other.moves
    assert {event.created_at for event in relay.events.values()} == {int(date)}
