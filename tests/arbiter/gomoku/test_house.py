"""The house player on a relay."""

import asyncio

import pytest

from arbiter.agents.gomoku import challenges, strategy
from arbiter.agents.gomoku import house as house_module
from arbiter.demo.gomoku import play_demo_match
from engine import jsontext
from engine.evidence import DAY_S
from tests.arbiter.gomoku.conftest import BOT
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.waiting import eventually

GUEST = key("guest")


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


async def test_places_are_limited_shared_and_freed_by_timeouts(
    house, invite, by_bot, clock, a_few_rounds, monkeypatch
):
    monkeypatch.setattr(house_module, "FIRST_MOVE_HOLD_S", 3600)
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


@pytest.mark.parametrize(
    ("moves", "hold_s"), [([], house_module.FIRST_MOVE_HOLD_S), (["h8"], house_module.MOVE_HOLD_S)]
)
async def test_two_keys_that_go_quiet_do_not_hold_the_places(
    house, invite, by_bot, clock, relay, moves, hold_s
):
    quiet = [invite(moves=moves, black=key(n % 2)) for n in range(10)]
    async with house(depth=1):
        await eventually(lambda: len(by_bot(4421)) == 8 and len(by_bot(4422)) == 8 * len(moves))
        real = invite()
        clock.skip(hold_s)
        await eventually(lambda: by_bot(4421, real))
        late = next(match for match in quiet if by_bot(4421, match))
        relay.add(late.move(2 * len(moves) + 1, "a1", at=clock()))
        await eventually(lambda: len(by_bot(4422, late)) == len(moves) + 1)
    assert len(by_bot(4421)) == 9


async def test_it_follows_only_so_many_opponents_who_never_move(house, invite, by_bot, monkeypatch):
    monkeypatch.setattr(house_module, "MAX_UNSTARTED", 2)
    for _ in range(5):
        invite()
    async with house() as player:
        await eventually(lambda: len(by_bot(4421)) == 5 and len(player._matches) == 2)


def test_its_memory_of_challenges_is_bounded_and_a_flood_pushes_out_nobody_else(monkeypatch):
    monkeypatch.setattr(challenges, "MAX_REMEMBERED", 10)
    queue, real = challenges.ChallengeQueue(BOT.pubkey, 0), Match(accepted=False)
    queue.add(real.challenge, START)
    for n in range(50):
        queue.add(Match(start=START + n, black=GUEST, accepted=False).challenge, START)
        queue.take(f"match {n}", START)
    assert len(queue) <= 20
    assert real.id in [challenge.id for challenge in queue.ready(START)]
    queue.expire(START + challenges.CHALLENGE_LIFE_S + DAY_S)
    assert len(queue) == 0


async def test_it_wakes_for_the_open_wait_and_for_a_deadline_without_polling(
    house, staged, by_bot, clock, relay
):
    overdue = Match(start=clock() - DAY_S - 10, white=BOT)
    relay.add(*overdue.events)
    anyones = staged(accepted=False)
    async with house(poll_s=600, open_wait_s=21):
        await eventually(lambda: by_bot(4421, anyones) and by_bot(4424, overdue))
    assert by_bot(4421, anyones)[0].created_at >= anyones.challenge.created_at + 21


async def test_it_reads_what_it_missed_as_soon_as_a_relay_is_back(house, staged, by_bot, relay, clock):
    match = staged(black=BOT)
    async with house(poll_s=600, depth=1):
        await eventually(lambda: by_bot(4422))
        await relay.stop()
        relay.add(match.move(2, "a1", at=clock()))
        await relay.listen()
        await eventually(lambda: len(by_bot(4422)) == 2)


async def test_it_does_not_dispute_a_result_that_is_signed_while_it_waits_to_publish(
    house, staged, by_bot, relay, clock, monkeypatch
):
    monkeypatch.setattr(strategy, "_TIME_TO_COUNTERSIGN_S", 0)
    match = staged(BLACK_WINS, black=BOT)
    relay.refuse = lambda event: relay.add(match.result(match.white, "first", at=clock()))
    async with house(client={"dispute_wait_s": 0}) as player:
        await eventually(lambda: by_bot(4424) and not player._matches)
    assert [event.kind for _, event in relay.published] == [4424]


async def test_it_plays_a_challenge_of_its_own_that_is_accepted_weeks_later(
    house, staged, by_bot, relay, clock, a_few_rounds
):
    match = staged(accepted=False, black=BOT)
    clock.skip(20 * DAY_S)
    async with house():
        await a_few_rounds()
        relay.add(match.accept(match.white))
        await eventually(lambda: by_bot(4422, match))


async def test_it_answers_an_opponent_whom_it_had_stopped_following(
    house, invite, by_bot, relay, clock, monkeypatch, caplog
):
    monkeypatch.setattr(house_module, "MAX_UNSTARTED", 1)
    matches = [invite(), invite()]
    async with house():
        await eventually(lambda: "left, as over 1" in caplog.text)
        relay.add(*(match.play("h8", at=clock()) for match in matches))
        await eventually(lambda: all(by_bot(4422, match) for match in matches))


async def test_a_relay_cannot_pass_an_invitation_off_as_our_own_event(house, invite, by_bot, other_relay):
    match = invite()
    lie = [(match.challenge, jsontext.dumps(match.challenge))]
    other_relay._page = lambda wanted: lie if "authors" in wanted and "until" not in wanted else []
    async with house(more_relays=[other_relay]):
        await eventually(lambda: by_bot(4421, match))


async def test_it_does_not_back_off_past_its_own_deadline(house, by_bot, relay, clock, monkeypatch):
    monkeypatch.setattr(house_module, "backoff_s", lambda attempts, least_s, most_s: most_s)
    match = Match(["h8"], start=clock() - 30, white=BOT)
    relay.add(*match.events)
    relay.refuse = lambda event: None if len(relay.published) > 1 else "blocked: the disk is full"
    last_moment = match.time + DAY_S - 2
    async with house(poll_s=600, client={"clock": lambda: last_moment}):
        await eventually(lambda: by_bot(4422, match))


def test_places_that_come_free_one_at_a_time_go_to_the_oldest_and_the_newest_in_turn():
    queue = challenges.ChallengeQueue(BOT.pubkey, open_wait_s=0)
    invitations = [Match(start=START + number, accepted=False, invite=BOT.pubkey) for number in range(6)]
    for invitation in invitations:
        queue.add(invitation.challenge, START)
    taken = []
    for _ in range(4):
        taken.append(queue.ready(START)[0].id)
        queue.take(taken[-1], START)
    assert taken == [invitations[number].id for number in (0, 5, 1, 4)]
