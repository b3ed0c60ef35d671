"""The client's actions, and what it refuses."""

import json

import pytest

from arbiter.agents.gomoku import ArbiterError, Client, Refusal, fetching
from arbiter.nostr.nip19 import npub
from engine.evidence import DAY_S
from tests.support.matches import BLACK_WINS, hash_of, key
from tests.support.relay import FaultyRelay

ANN, BEN = key("ann"), key("ben")


async def refusal(action):
    with pytest.raises(Refusal) as caught:
        await action
    return caught.value.why


async def test_a_match_from_challenge_to_agreement(client_of, relay):
    players = client_of(ANN), client_of(BEN)
    match = (await players[0].challenge(npub(BEN.pubkey))).match
    await players[0].move(match, " H8 ")
    assert await refusal(players[0].move(match, "i8")) == "already-moved"
    await players[1].accept(match)
    for index, point in enumerate(BLACK_WINS[1:], 1):
        await players[index % 2].move(match, point)
    signed = [await player.result(match) for player in players]
    assert json.loads(signed[0].event.content)["final_hash"] == hash_of(BLACK_WINS)
    verdict = await client_of(None).show(match)
    assert (verdict.moves, verdict.settled_by, verdict.ignored) == (BLACK_WINS, "agreement", [])
    assert all(event.tag("t") == "agentcommons-games" for event in relay.events.values())
    assert [event.tag("p") for event in relay.of_kind(4421) + relay.of_kind(4424)] == [
        player.pubkey for player in (ANN, BEN, ANN)
    ]


async def test_dates_follow_an_opponent_whose_clock_is_fast(client_of, clock):
    hasty = client_of(ANN, clock=lambda: clock() + 500)
    match = (await hasty.challenge()).match
    await client_of(BEN).accept(match)
    await hasty.move(match, "h8")
    await client_of(BEN).move(match, "a1")
    await client_of(BEN).resign(match)
    verdict = await client_of(None).show(match)
    assert (verdict.moves, verdict.outcome.reason, verdict.ignored) == (["h8", "a1"], "resign", [])


async def test_what_would_not_count_is_refused_and_not_sent(client_of, staged, relay):
    playing, ended = staged(["h8", "a1"]), staged(BLACK_WINS)
    invitation, fresh = staged(accepted=False, invite=BEN.pubkey), staged()
    black, white, stranger = client_of(playing.black), client_of(playing.white), client_of(ANN)
    actions = [
        ("occupied", black.move(playing.id, "h8")),
        ("malformed", black.move(playing.id, "p1")),
        ("malformed", black.move(playing.id, "resign")),
        ("malformed", black.move(playing.id, "\ud83d")),
        ("unreached", black.move(playing.id, "b2", ply=5)),
        ("out-of-turn", white.move(playing.id, "b2", ply=3)),
        ("out-of-turn", client_of(fresh.white).move(fresh.id, "b2")),
        ("already-moved", white.move(playing.id, "b2")),
        ("not-a-player", stranger.move(playing.id, "b2")),
        ("not-a-player", stranger.dispute(ended.id)),
        ("superseded", stranger.accept(playing.id)),
        ("not-invited", stranger.accept(invitation.id)),
        ("self-accept", client_of(invitation.black).accept(invitation.id)),
        ("self-accept", stranger.challenge(ANN.pubkey)),
        ("not-in-play", client_of(invitation.black).resign(invitation.id)),
        ("not-in-play", client_of(ended.white).move(ended.id, "b2")),
        ("not-in-play", client_of(ended.white).resign(ended.id)),
        ("not-overdue", white.timeout(playing.id)),
        ("no-outcome", white.result(playing.id)),
        ("no-outcome", white.dispute(playing.id)),
    ]
    assert [await refusal(action) for _, action in actions] == [why for why, _ in actions]
    assert relay.published == []


async def test_an_unknown_match_and_a_missing_key_are_errors(client_of, staged):
    with pytest.raises(ArbiterError, match="no Gomoku challenge"):
        await client_of(ANN).move("0" * 64, "h8")
    with pytest.raises(ArbiterError, match="needs a key"):
        await client_of(None).accept(staged().id)


def test_a_short_dispute_wait_is_for_loopback_only():
    with pytest.raises(ArbiterError, match="loopback"):
        Client(["wss://relay.invalid"], dispute_wait_s=0)


async def test_every_action_can_be_repeated(client_of, staged, relay):
    match = staged(["h8"], accepted=False)
    actions = [("accept",), ("move", "a1"), ("resign",), ("result",), ("dispute",)]
    for name, *arguments in actions:
        first, again = [await getattr(client_of(match.white), name)(match.id, *arguments) for _ in range(2)]
        assert (first.repeated, again.repeated, again.event) == (False, True, first.event)
    assert len(relay.events) == len(match.events) + len(actions)


async def test_a_timeout_is_claimed_only_by_the_waiting_player(client_of, staged, clock):
    match = staged(["h8"])
    clock.skip(DAY_S)
    assert await refusal(client_of(match.white).timeout(match.id)) == "your-turn"
    claim = await client_of(match.black).timeout(match.id)
    assert (await client_of(match.black).timeout(match.id)).event == claim.event
    assert (await client_of(None).show(match.id)).settled_by == "timeout"
    await client_of(match.white).result(match.id)
    assert await refusal(client_of(match.white).dispute(match.id)) == "settled"


async def test_no_claim_rests_on_a_partial_read_but_play_goes_on(client_of, staged, clock, other_relay):
    match = staged(["h8"])
    await other_relay.stop()
    clock.skip(DAY_S)
    black = client_of(match.black, other_relay)
    assert await refusal(black.timeout(match.id)) == await refusal(black.dispute(match.id)) == "partial-read"
    sent = await client_of(match.white, other_relay).move(match.id, "a1")
    assert list(sent.failures) == [other_relay.url]


async def test_strangers_junk_does_not_block_a_claim(client_of, staged, relay, clock):
    match, other = staged(["h8"]), staged(["a1"])
    relay.page_size = 100
    relay.add(*(match.move(2, f"junk {number}", ANN, at=match.time + 1) for number in range(300)))
    assert {verdict.id for verdict in await client_of(None).matches()} == {match.id, other.id}
    clock.skip(DAY_S)
    assert (await client_of(match.black).timeout(match.id)).verdict.settled_by == "timeout"


async def test_an_answered_move_cannot_be_swapped(client_of, staged, relay):
    match = staged(BLACK_WINS[:-1])
    await client_of(match.black).move(match.id, "l8")
    relay.add(match.move(8, "l8", at=match.time - 1))
    assert (await client_of(None).show(match.id)).outcome is None
    verdict = (await client_of(match.black).result(match.id)).verdict
    assert (verdict.moves, [entry.why for entry in verdict.ignored]) == (BLACK_WINS, ["rewrite"])


async def test_the_journal_outlives_a_relay(client_of, staged, other_relay, clock):
    match = staged(["h8"])
    own = (await client_of(match.white).move(match.id, "a1")).event
    async with Client([other_relay.url], match.white, clock=clock, spacing_s=0) as moved:
        assert (await moved.resign(match.id)).verdict.moves == ["h8", "a1"]
    assert own.id in other_relay.events


async def test_listing(client_of, staged, relay, clock):
    mine = [
        staged(black=ANN),
        staged(["h8"], white=ANN),
        staged(["h8", "a1"], accepted=False, invite=ANN.pubkey),
    ]
    others = [staged(BLACK_WINS) for _ in range(30)]
    relay.add(ANN.sign(4420, [], '{"game":"chess"}', int(clock())), others[0].accept(ANN))

    async def listed(**wanted):
        return [verdict.id for verdict in await client_of(None).matches(**wanted)]

    assert await listed(limit=3) == await listed(player=ANN.pubkey) == [match.id for match in mine]
    assert await listed(status="open") == [mine[2].id]
    assert set(await listed(status="ended", limit=100)) == {match.id for match in others}


@pytest.mark.parametrize("order", [(1, 0), (0,), (2, 1, 0)], ids=["reversed", "one fewer", "one more"])
async def test_the_journal_guards_whichever_relays_are_given_next(staged, relay, other_relay, clock, order):
    match = staged(BLACK_WINS[:-1])
    async with FaultyRelay() as third:
        relays = [relay, other_relay, third]
        async with Client([relay.url, other_relay.url], match.black, clock=clock, spacing_s=0) as before:
            await before.move(match.id, "l8")
        rewrite = match.move(8, "l8", at=match.time - 1)
        for each in relays:
            each.add(rewrite)
        async with Client([relays[n].url for n in order], match.black, clock=clock) as after:
            verdict = await after.show(match.id)
    assert (verdict.moves, [entry.why for entry in verdict.ignored]) == (BLACK_WINS, ["rewrite"])


async def test_no_claim_is_sent_if_the_move_comes_while_it_waits_to_publish(client_of, staged, relay, clock):
    match = staged(["h8"])
    clock.skip(DAY_S)
    async with client_of(match.black).seat(match.id) as seat:
        relay.add(match.move(2, "a1", at=clock()))
        assert await refusal(seat.claim_timeout()) == "not-overdue"
    assert relay.published == []


async def test_heavy_junk_is_read_only_up_to_a_limit_and_hides_no_move(client_of, staged, relay, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 200_000)
    match = staged(["h8", "a1"])
    relay.add(*(match.move(3, f"{n:1000}", ANN, at=match.time + 1 + n % 9) for n in range(400)))
    verdict = await client_of(None).show(match.id)
    assert verdict.moves == ["h8", "a1"]
    assert 100 < len(verdict.ignored) < 200


async def test_a_slow_clock_is_named_as_the_reason_that_a_match_cannot_be_read(client_of, staged, clock):
    match = staged()
    with pytest.raises(ArbiterError, match="clock slow"):
        await client_of(match.black, clock=lambda: clock() - 1200).move(match.id, "h8")
