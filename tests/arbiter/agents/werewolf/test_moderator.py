import pytest

from tests.support.werewolf import Game


@pytest.mark.parametrize(
    ("discussion_s", "last_vote_s", "lasts_s"), [(0, 20, 20), (300, 20, 300), (300, 400, 400)]
)
def test_a_day_lasts_for_its_discussion_and_until_all_have_voted(discussion_s, last_vote_s, lasts_s):
    game = Game(5, discussion_secs=discussion_s).night()
    opened = game.verdict().timeline[-1].started_at
    for player in game.table.alive:
        game.vote(player, game.who("wolf")[0], at=opened + last_vote_s)
    assert not game.moderator.advance(game.sent, opened + lasts_s - 1, opened + lasts_s)
    verdict = game.close().verdict()
    assert verdict.ok and verdict.timeline[-1].result.time == opened + lasts_s + 1
    assert verdict.settings.discussion_secs == discussion_s


def test_another_hosts_use_of_our_own_fields_spoils_nothing():
    verdict = Game(5).finish().verdict_if("open", discussion_secs="long", host_bots=[3])
    assert verdict.ok and (verdict.settings.discussion_secs, verdict.settings.host_bots) == (0, False)
