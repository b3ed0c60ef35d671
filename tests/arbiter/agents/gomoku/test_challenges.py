from arbiter.agents.gomoku import challenges
from engine.evidence import DAY_S
from tests.arbiter.agents.gomoku.conftest import BOT
from tests.support.matches import START, Match, key

GUEST = key("guest")


def test_its_memory_of_challenges_is_bounded_and_a_flood_pushes_out_nobody_else():
    queue, real = challenges.ChallengeQueue(BOT.pubkey, 0, room=10), Match(accepted=False)
    queue.add(real.challenge, START)
    for n in range(50):
        queue.add(Match(start=START + n, black=GUEST, accepted=False).challenge, START)
        queue.take(f"match {n}", START)
    assert len(queue) <= 20
    assert real.id in [challenge.id for challenge in queue.ready(START)]
    queue.expire(START + challenges.CHALLENGE_LIFE_S + DAY_S)
    assert len(queue) == 0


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


def test_junk_dated_at_both_ends_does_not_get_ahead_of_a_later_invitation():
    queue = challenges.ChallengeQueue(BOT.pubkey, open_wait_s=0)
    for offset in [-DAY_S, 590] * 5:
        queue.add(Match(start=START + offset, accepted=False, invite=BOT.pubkey).challenge, START)
    real = Match(start=START + 1, accepted=False, invite=BOT.pubkey)
    queue.add(real.challenge, START + 1)
    assert real.id in [challenge.id for challenge in queue.ready(START + 1)[:2]]


def test_fresh_keys_do_not_push_out_an_invitation_with_more_work():
    queue = challenges.ChallengeQueue(BOT.pubkey, open_wait_s=0, room=10)
    real = GUEST.sign(4420, [["p", BOT.pubkey]], '{"game":"gomoku"}', START, work_bits=8)
    queue.add(real, START)
    for _ in range(30):
        queue.add(Match(start=START + 590, accepted=False, invite=BOT.pubkey).challenge, START)
    assert real.id in [challenge.id for challenge in queue.ready(START)]
