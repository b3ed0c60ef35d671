"""The house player on a relay."""

import asyncio
import random

import pytest

from arbiter.agents.folder import state_home
from arbiter.agents.gomoku import house as house_module
from arbiter.agents.gomoku import strategy
from arbiter.agents.gomoku.challenges import ASK_FOR_RETURN
from arbiter.agents.gomoku.places import Places
from arbiter.agents.gomoku.players import HouseLevel
from engine import jsontext
from engine.evidence import DAY_S
from tests.arbiter.agents.gomoku.conftest import BOT
from tests.support.matches import BLACK_WINS, Match, key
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
    weakest = HouseLevel(1).load(random.Random(2))
    async with house(poll_s=600, seed=1), house(GUEST, poll_s=600, choose=weakest):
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
    places = {"first_move_hold_s": 3600}
    greedy = [invite(black=GUEST) for _ in range(3)]
    clock.skip(5)
    others = [invite() for _ in range(3)]
    async with house(max_matches=4, places=places):
        await eventually(lambda: len(by_bot(4421)) == 4)
        await a_few_rounds()
    async with house(max_matches=4, places=places):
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


@pytest.mark.parametrize(("moves", "hold_s"), [([], Places.first_move_hold_s), (["h8"], Places.move_hold_s)])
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


async def test_a_date_in_the_future_holds_a_place_no_longer(house, by_bot, relay, clock, invite):
    early = Match(start=clock() + 590, accepted=False, invite=BOT.pubkey)
    relay.add(early.challenge)
    async with house(max_matches=1) as player:
        await eventually(lambda: by_bot(4421, early) and player._matches[early.id].progress[0] == "playing")
        real = invite()
        clock.skip(Places.first_move_hold_s)
        await eventually(lambda: by_bot(4421, real))


async def test_strangers_who_fill_the_places_do_not_keep_out_a_regular_even_after_a_restart(
    house, staged, invite, by_bot, a_few_rounds
):
    staged(BLACK_WINS, black=GUEST, white=BOT)
    async with house():
        await eventually(lambda: by_bot(4424))
    for _ in range(6):
        invite()
    async with house(max_matches=2, places={"for_regulars": 1, "first_move_hold_s": 3600}):
        await eventually(lambda: len(by_bot(4421)) == 3)  # With that of the first match.
        back = invite(black=GUEST)
        await eventually(lambda: by_bot(4421, back))
        await a_few_rounds()
    assert len(by_bot(4421)) == 4


async def test_it_follows_and_journals_only_so_many_opponents_who_never_move(house, invite, by_bot):
    def files():
        return [path for path in (state_home() / BOT.pubkey).iterdir() if len(path.stem) >= 64]

    for _ in range(5):
        invite()
    async with house(places={"max_unstarted": 2}) as player:
        await eventually(lambda: len(by_bot(4421)) == 5 and len(player._matches) == 2)
        await eventually(lambda: {path.stem[-64:] for path in files()} == set(player._matches))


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
    house, invite, by_bot, relay, clock, caplog
):
    matches = [invite(), invite()]
    async with house(places={"max_unstarted": 1}):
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


async def resigned_after(plies, guest, by_bot, **settings):
    """A match that asks for a return, and that the guest resigns."""
    sent = await guest.challenge(BOT.pubkey, **{"tags": [ASK_FOR_RETURN]} | settings)

    async def has_plies(count):
        verdict = await guest.show(sent.match)
        return verdict.second and len(verdict.moves) == count

    for played, point in zip(range(0, plies, 2), ("a1", "o15"), strict=False):
        await eventually(lambda played=played: has_plies(played))
        await guest.move(sent.match, point)
    await eventually(lambda: has_plies(plies))
    await guest.resign(sent.match)
    await eventually(lambda: any(result.tag("g") == sent.match for result in by_bot(4424)))


@pytest.mark.parametrize("rated", [True, False])
async def test_it_gives_one_return_match_when_asked(house, client_of, by_bot, a_few_rounds, rated):
    guest = client_of(GUEST)
    async with house():
        await resigned_after(4, guest, by_bot, tags=[])
        await resigned_after(0, guest, by_bot)
        await a_few_rounds()
        assert not by_bot(4420)
        await resigned_after(4, guest, by_bot, rated=rated)
        (invitation,) = await eventually(lambda: by_bot(4420))
        await resigned_after(4, guest, by_bot)  # The first is still on offer.
        verdict = (await guest.accept(invitation.id)).verdict
        await eventually(lambda: by_bot(4422, invitation))
    async with house():
        await a_few_rounds()
    assert (verdict.invited, verdict.unrated, len(by_bot(4420))) == (GUEST.pubkey, not rated, 1)
