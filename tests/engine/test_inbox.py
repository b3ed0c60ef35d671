"""What is due from a player, in both game types."""

from engine.evidence import DAY_S
from engine.games import GAMES
from engine.inbox import MAX_INVITATIONS, Inbox, merge
from engine.werewolf import inbox as werewolf
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.werewolf import Game

ME = key("me")


def due(match, signer, now=None):
    return GAMES["gomoku"].inbox(match.verdict(), signer.pubkey, now or match.time, DAY_S)


def types(inbox):
    return [item.type for item in inbox.items]


def test_an_invitation_is_due_from_the_invitee_alone():
    match = Match(accepted=False, invite=ME.pubkey)
    (item,) = due(match, ME).items
    assert (item.type, item.game, item.id, item.deadline) == ("invitation", "gomoku", match.id, None)
    assert due(match, match.black) == due(match, match.white) == Inbox()
    assert due(Match(accepted=False, black=ME, invite=ME.pubkey), ME) == Inbox()


def test_a_turn_outlasts_its_deadline_and_the_opponent_may_then_claim():
    match = Match(["h8"])
    deadline = match.time + DAY_S
    (item,) = due(match, match.white).items
    assert (item.type, item.ply, item.moves, item.side, item.deadline) == (
        "turn",
        2,
        ["h8"],
        "second",
        deadline,
    )
    assert due(match, match.black, deadline) == Inbox(changes_at=deadline + 1)
    assert types(due(match, match.black, deadline + 1)) == ["claim-timeout"]
    assert types(due(match, match.white, deadline + 1)) == ["turn"]
    assert due(match, ME, deadline + 1) == Inbox()
    match.result(match.black, "first", "timeout", at=deadline + 1)
    assert due(match, match.black) == due(match, match.white) == Inbox()


def test_a_result_is_due_until_a_right_one_is_signed_and_a_dispute_a_day_after_the_end():
    match = Match(BLACK_WINS)
    possible_at = match.time + DAY_S
    match.result(match.black, "second")
    (item,) = due(match, match.black).items
    assert (item.type, item.result_content) == ("sign-result", match.verdict().result_content)
    match.result(match.black, "first")
    assert due(match, match.black, possible_at - 1) == Inbox(changes_at=possible_at)
    assert types(due(match, match.black, possible_at)) == ["dispute"]
    match.dispute(at=possible_at)
    assert due(match, match.black, possible_at) == Inbox()
    assert types(due(match, match.white, possible_at)) == ["sign-result"]


def test_the_nearest_deadline_comes_first_and_one_key_crowds_out_no_invitation():
    real = Match(accepted=False, invite=ME.pubkey)
    junk = [
        Match(start=START + 9 + n, black=key("pest"), accepted=False, invite=ME.pubkey) for n in range(30)
    ]
    later, sooner = Match(start=START + 50, black=ME), Match(black=ME)
    ended, waiting = Match(BLACK_WINS, black=ME), Match(["h8"], black=ME)
    inbox = merge(due(match, ME) for match in [*junk, real, ended, later, waiting, sooner])
    assert [item.id for item in inbox.items[:5]] == [sooner.id, later.id, ended.id, junk[-1].id, real.id]
    assert types(inbox)[3:] == ["invitation"] * MAX_INVITATIONS
    assert inbox.changes_at == waiting.time + DAY_S + 1


def test_a_vote_is_due_from_the_living_until_it_is_cast_or_too_late():
    game = Game().night()
    voter, other = game.table.alive[:2]
    (dead,) = set(game.keys) - set(game.table.alive)
    game.vote(voter, other)
    verdict = game.verdict()
    inbox = werewolf.inbox(verdict, other, game.deadline)
    (item,) = inbox.items
    assert (item.type, item.host, item.phase) == ("vote", game.host.pubkey, "day-1")
    assert (item.targets, inbox.changes_at) == (verdict.alive, game.deadline + 1)
    assert werewolf.own_inbox(verdict, other, game.now, role="seer", wolves=[], has_acted=False) == inbox
    assert werewolf.inbox(verdict, other, game.deadline + 1) == Inbox()
    assert werewolf.inbox(verdict, voter, game.now) == werewolf.inbox(verdict, dead, game.now) == Inbox()


def test_an_abstention_is_offered_only_in_the_form_that_every_relay_takes():
    game = Game(bare_abstain=True).night()
    (item,) = werewolf.inbox(game.verdict(), game.table.alive[0], game.now).items
    assert item.targets == [*game.table.alive, "abstain"]


def test_speeches_that_are_new_come_with_what_is_due_or_alone():
    game = Game().night()
    me, other = game.table.alive[:2]
    old, _own, new = game.say(other, "old"), game.say(me, "own"), game.say(other, "new")
    verdict = game.verdict()
    due, talk = werewolf.inbox(verdict, me, game.now).items
    assert (talk.type, talk.speeches) == ("speech", None) and "2 speeches" in talk.summary
    assert (due.speeches, due.names, sorted(due.deck)) == (None, None, sorted(game.table.roles.values()))
    for given, type_ in ((due, "vote"), (None, "speech")):
        item = werewolf.with_speeches(given, verdict, me, game.now, {old.id})
        assert (item.type, [each.text for each in item.speeches], item.names) == (
            type_,
            ["new"],
            verdict.names,
        )
    assert werewolf.with_speeches(None, verdict, me, game.now, {old.id, new.id}) is None
    (dead,) = set(game.keys) - set(game.table.alive)
    assert werewolf.with_speeches(None, verdict, dead, game.now, ()) is None


def test_at_night_the_public_inbox_is_the_same_for_every_role_whoever_has_acted():
    game = Game(8)
    for actor in game.table.owing(game.phase):
        assert {werewolf.inbox(game.verdict(), player, game.now) for player in game.keys} == {Inbox()}
        game.act(actor, game.who("villager")[0])


def test_a_players_own_client_knows_of_its_night_action():
    game = Game(8)
    verdict, wolves = game.verdict(), game.who("wolf")

    def own(player, has_acted=False):
        role = game.table.roles[player]
        pack = wolves if role == "wolf" else []
        return werewolf.own_inbox(verdict, player, game.now, role=role, wolves=pack, has_acted=has_acted)

    (item,) = own(wolves[0]).items
    assert (item.type, item.action, item.deadline) == ("act", "kill", game.deadline)
    assert set(item.targets) == set(game.keys) - set(wolves)
    assert own(wolves[0], has_acted=True) == own(game.who("villager")[0]) == Inbox()
