"""Each way to cheat, and each gap in the evidence that must not pass for cheating."""

import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from arbiter.agents.werewolf.dms import sealed_dm
from arbiter.cli.werewolf.report import report
from engine import jsontext
from engine.evidence import BEFORE_ALL, Evidence
from engine.nip04 import DM
from engine.werewolf import timeline
from engine.werewolf.ballots import FLOOD
from engine.werewolf.protocol import ANNOUNCEMENT, VOTE
from engine.werewolf.record import Record
from tests.support.matches import key
from tests.support.werewolf import Game, codes

STRANGER = key("stranger").pubkey


@pytest.fixture(scope="module")
def game():
    """Eight players and two wolves, who are voted out on day 1 and day 2."""
    return Game(8).finish()


def holder(game, role):
    return min(player for player, held in game.table.roles.items() if held == role)


def told_otherwise(game, role, type_="role", /, **changes):
    player = holder(game, role)
    dm, content = game.told(player, type_)
    lie = sealed_dm(game.dm_key, player, game.id, json.dumps(content | changes), dm.created_at)
    return game.verdict([dm], [lie])


def revealed(game, field):
    return json.loads(game.announced("reveal").content)[field]


def test_an_honest_game_is_told_in_full(game):
    verdict = game.verdict()
    assert (verdict.status, verdict.ok, verdict.winner, verdict.problems) == ("verified", True, "village", [])
    assert {check.result for check in verdict.checks} == {"passed"}
    assert [period.phase for period in verdict.timeline] == ["night-1", "day-1", "night-2", "day-2"]
    night, day = verdict.timeline[:2]
    assert [each.answer for each in night.actions if each.action == "see"] == ["wolf"]
    assert (len(day.votes), day.result.victim) == (7, holder(game, "wolf"))
    assert (verdict.roles, verdict.alive) == (game.table.roles, game.table.alive)
    assert verdict.ended_at == game.announced("end").created_at


def test_nothing_secret_shows_before_the_reveal(game):
    verdict = game.verdict(without=[game.announced("reveal")])
    assert (verdict.status, verdict.roles, verdict.winner, verdict.checks) == ("playing", None, None, [])
    assert not any(period.actions for period in verdict.timeline)


CHEATS = {
    "host-plays": lambda g: g.verdict_if("start", players=[*g.keys, g.host.pubkey]),
    "player-count": lambda g: g.verdict_if("start", players=list(g.keys)[:4]),
    "dm-key": lambda g: g.verdict_if("open", dm_pubkey=STRANGER),
    "commit": lambda g: g.verdict_if("reveal", salt="00" * 32),
    "deck": lambda g: g.verdict_if("reveal", roles=g.table.roles | {holder(g, "doctor"): "villager"}),
    "conv-key": lambda g: g.verdict_if("reveal", conv_keys=dict.fromkeys(g.keys, "11" * 32)),
    "role-dm": lambda g: told_otherwise(g, "seer", role="villager"),
    "role-dm: wolf list": lambda g: told_otherwise(g, "wolf", wolves=[holder(g, "seer")]),
    "role-dm: a tip-off": lambda g: told_otherwise(g, "doctor", wolves=[holder(g, "wolf")]),
    "equivocation": lambda g: g.verdict(plus=[g.variant(g.announced("open"), test=True)]),
    "equivocation: result": lambda g: g.verdict(
        plus=[g.variant(g.announced("result", "day-1"), at=g.now, eliminated=None)]
    ),
    "phase-order": lambda g: g.verdict_if("phase", "day-2", at=g.announced("start").created_at),
    "phase-order: reveal": lambda g: g.verdict_if("reveal", at=g.announced("start").created_at),
    "early-close": lambda g: g.verdict_if("result", "night-1", at=g.announced("start").created_at + 60),
    "early-close: deadline": lambda g: g.verdict_if("open", phase_secs=1981),
    "day-result": lambda g: g.verdict_if("result", "day-1", eliminated=holder(g, "seer")),
    "night-result": lambda g: g.verdict_if("result", "night-1", killed=None),
    "strikes": lambda g: g.verdict_if("result", "day-1", removed=[holder(g, "seer")]),
    "seer-result": lambda g: told_otherwise(g, "seer", "seer-result", result="not-wolf"),
    "seer-result: target": lambda g: told_otherwise(
        g, "seer", "seer-result", target=holder(g, "doctor"), result="not-wolf"
    ),
    "winner": lambda g: g.verdict_if("end", winner="wolves"),
    "winner: played past": lambda g: g.verdict(
        plus=[g.variant(g.announced("phase", "night-1"), at=g.now, phase="night-3", deadline=g.now + 1800)]
    ),
    "winner: too early": lambda g: g.verdict(
        [
            e
            for e in g.events
            if "day-2" in (e.tag("phase"), e.kind == ANNOUNCEMENT and json.loads(e.content).get("phase"))
        ]
    ),
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_fails_with_the_events_that_prove_it(game, name):
    verdict = CHEATS[name](game)
    assert (verdict.status, verdict.ok, verdict.winner) == ("failed", False, None)
    assert any(problem.code == name.partition(":")[0] and problem.events for problem in verdict.problems)
    assert "failed" in {check.result for check in verdict.checks}


GAPS = {
    "ruleset": lambda g: g.verdict_if("open", ruleset="ww-3", phase_secs=9999),
    "unreadable": lambda g: g.verdict_if("result", "day-1", drop=["eliminated"], lynched=STRANGER),
    "unreadable: role name": lambda g: told_otherwise(g, "doctor", role="guard"),
    "unreadable: wolf list": lambda g: told_otherwise(g, "wolf", wolves="npub1"),
    "unreadable: milliseconds": lambda g: g.verdict_if("phase", "night-1", deadline=g.now * 1000),
    "unreadable: key": lambda g: g.verdict_if("reveal", conv_keys=dict.fromkeys(g.keys, "AAAA")),
    "missing": lambda g: g.verdict([event for event in g.events if event.kind == DM]),
    "missing: open": lambda g: g.verdict([g.announced("open")]),
    "missing: a whole last phase": lambda g: g.verdict(
        [g.announced(t, "day-2") for t in ("phase", "result")]
    ),
    "missing: seer's answer": lambda g: g.verdict([g.told(holder(g, "seer"), "seer-result")[0]]),
    "doubt": lambda g: g.verdict([next(event for event in g.events if event.kind == VOTE)]),
}


@pytest.mark.parametrize("name", GAPS)
def test_a_gap_or_a_strange_shape_accuses_nobody(game, name):
    verdict = GAPS[name](game)
    assert verdict.status == "unverifiable" and name.partition(":")[0] in codes(verdict)


def test_other_hosts_shapes_verify(game):
    pairs = json.dumps(sorted(game.table.roles.items()), separators=(",", ":")) + revealed(game, "salt")
    for verdict in (
        game.verdict_if("start", commit=hashlib.sha256(pairs.encode()).hexdigest()),
        game.verdict_if("start", players=[{"pubkey": player, "name": "\ud83d"} for player in game.keys]),
        game.verdict_if("phase", "night-1", drop=["deadline"]),
        game.verdict_if("phase", "day-1", deadline=game.now + 0.5),
        game.verdict_if("result", "day-1", drop=["removed"], tally={}),
        game.verdict_if("reveal", night_log="lost", seer_checks=[1]),
        game.verdict(plus=[game.variant(game.announced("end"), type="reminder")]),
    ):
        assert verdict.problems == []


def test_a_tie_verifies_either_way_but_not_for_the_second():
    game = Game(7).night()
    first, second = sorted(game.table.alive)[:2]
    for n, player in enumerate(game.table.alive):
        game.vote(player, (first, second)[n % 2])
    game.close().finish()
    assert game.verdict().timeline[1].result.victim is None
    assert game.verdict_if("result", "day-1", eliminated=first).reading.tie_eliminates_first
    assert codes(game.verdict_if("result", "day-1", eliminated=second)) == {"day-result"}


@pytest.mark.parametrize("bare_abstain", [True, False])
def test_a_bare_abstention_counts_only_where_the_open_allows_it(bare_abstain):
    game = Game(bare_abstain=bare_abstain).night()
    for player in game.table.alive:
        game.publish(player, VOTE, "abstain", [["phase", "day-1"]])
    verdict = game.close().finish().verdict()
    assert verdict.ok and [vote.target for vote in verdict.timeline[1].votes] == [None] * 5 * bare_abstain


def test_a_removal_that_we_only_inferred_convicts_nobody():
    game = Game(6, max_strikes=1).finish()
    lost, result = game.told(holder(game, "seer"), "seer-result")[0], game.announced("result", "night-1")
    protection = next(e for e in game.sent if e.kind == DM and e.pubkey == holder(game, "doctor"))
    day = game.announced("result", "day-1")
    silent = [game.variant(result, drop=["removed"]), game.variant(day, eliminated=None)]
    assert codes(game.verdict([result, day, protection, lost], silent)) == {"doubt", "missing"}


def test_a_player_cannot_frame_the_host_by_flooding_a_store_until_it_drops_the_last_action():
    game = Game(5)
    wolf, (first, last, _) = game.who("wolf")[0], game.who("villager")
    game.act(game.who("seer")[0], wolf)
    game.act(wolf, first)
    for _ in range(FLOOD - 1):
        game.act(wolf, "junk")
    dropped = game.act(wolf, last)
    assert game.close().finish().verdict().ok
    assert codes(game.verdict(without=[dropped])) == {"doubt"}


def arrivals(game):
    return {event.id: event.created_at + 0.5 for event in game.events}


def test_votes_sent_after_the_result_do_not_count_where_we_saw_them_come():
    game = Game().night()
    began, voters, seer = game.now, game.table.alive, game.who("seer")[0]
    seen = arrivals(game.finish())
    closed = game.announced("result", "day-1").created_at
    for player, at in ((player, at) for player in voters for at in (began, closed)):
        seen[game.vote(player, seer, at=at, phase="day-1").id] = closed + 5
    assert codes(game.verdict()) == {"doubt"}
    assert (game.verdict(seen=seen).status, game.verdict(seen=seen).events_alone) == (
        "verified",
        "unverifiable",
    )


def test_a_game_that_verifies_on_events_alone_is_verified_whatever_we_saw(game):
    seen = arrivals(game) | {game.announced("phase", "night-1").id: game.now}
    assert replace(game.verdict(seen=seen), open_seen=None) == game.verdict()


def test_when_we_saw_an_event_never_convicts(game):
    seen = arrivals(game) | {game.announced("phase", "night-1").id: game.now}
    verdict = game.verdict([game.told(holder(game, "seer"))[0]], seen=seen)
    assert verdict.status == "unverifiable"
    assert any("when the events reached us" in problem.message for problem in verdict.problems)


def test_dms_that_came_only_at_the_end_have_no_time_of_arrival(game):
    seen = arrivals(game) | {event.id: game.now + 5 for event in game.events if event.kind == DM}
    served = game.told(holder(game, "seer"))[0]

    def seen_of_a_dm(seen):
        record = Record.of(game.host.pubkey, game.id, Evidence(game.events, game.now, seen))
        return record.witness.seen(game.told(holder(game, "wolf"))[0])

    assert seen_of_a_dm(seen) == BEFORE_ALL
    assert seen_of_a_dm(seen | {served.id: served.created_at}) == game.now + 5


def test_speeches_are_bounded_and_stay_text():
    game = Game().night()
    talker = game.table.alive[0]
    for _ in range(80):
        game.say(talker, "\x1b[2J\n\ud83d" + "a" * 5000)
    verdict = game.verdict()
    day = verdict.timeline[1]
    assert day.speeches_omitted == 80 - len(day.speeches) > 0
    assert 50 < len(day.speeches) < timeline.MAX_BYTES_OF_SPEECHES / timeline.MAX_SPEECH_LENGTH
    assert all(speech.cut and len(speech.text) == timeline.MAX_SPEECH_LENGTH for speech in day.speeches)
    assert b"\x1b" not in report(verdict).encode()


def test_the_report_names_each_problems_events(game):
    text = report(CHEATS["day-result"](game))
    assert "day-result: The host announced that" in text and "is told wolf" in text
    assert f"event {next(event for event in game.events if event.kind == VOTE).id}" in text


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(["", "\ud83d", STRANGER, "day-1", "night-9999", "wolf", "open", "reveal", "cancel"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([STRANGER, "\ud83d"]), inner),
    max_leaves=4,
)


@settings(max_examples=25)
@given(value=VALUES)
def test_no_value_in_any_field_stops_the_judge(game, value):
    for names in (["open"], ["start"], ["phase", "day-1"], ["result", "night-1"], ["end"], ["reveal"]):
        event = game.announced(*names)
        for field in json.loads(event.content):
            verdict = game.verdict([event], [game.variant(event, **{field: value})])
            assert jsontext.loads(jsontext.dumps(verdict))["summary"] in report(verdict)
