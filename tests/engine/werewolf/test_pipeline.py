import pytest

from engine import games
from engine.evidence import Evidence
from engine.nip04 import DM
from engine.werewolf import pipeline
from engine.werewolf.protocol import ANNOUNCEMENT
from tests.support.matches import START, key
from tests.support.relay import matches
from tests.support.werewolf import Game


@pytest.fixture(scope="module")
def game():
    return Game().finish()


def test_a_games_topics_hold_all_of_it_and_their_filters_find_it(game):
    other = Game(seed=1).finish()
    home = pipeline.werewolf_ref(game.host.pubkey, game.id)
    assert {e.id for e in dict(games.group_by_game(game.events + other.events))[home]} == {
        e.id for e in game.events
    }
    for event in game.events:
        for filing in games.filings(event):
            topic = filing.topic
            filters = games.topic_type(topic).filters([topic.partition("/")[2]])
            assert any(matches(wanted, event) for wanted in filters)
            assert all(wanted["kinds"] == [DM] or DM not in wanted["kinds"] for wanted in filters)


def test_a_stranger_who_reuses_the_id_has_a_game_of_its_own(game):
    cancel = key("stranger").sign(ANNOUNCEMENT, [["g", game.id]], '{"type":"cancel"}', START)
    found = dict(games.group_by_game([*game.events, cancel]))
    verdicts = [pipeline.verdict(games.split_ref(k)[1], Evidence(found[k], game.now)) for k in found]
    assert [verdict.status for verdict in verdicts] == ["verified", "cancelled"]


def test_a_host_cannot_multiply_games_or_topics(game):
    ids = ["UPPER", "a/b", "x" * 101, *(f"game-{n}" for n in range(50))]
    many = game.host.sign(ANNOUNCEMENT, [["g", each] for each in ids], '{"type":"open"}', START)
    assert [each.topic for each in pipeline.filings(many) if each.opens] == [
        f"werewolf/{game.host.pubkey}/game-0"
    ]
    opens = [game.variant(game.announced("open"), dm_pubkey=key(n).pubkey) for n in range(20)]
    topics = pipeline.further_topics(f"{game.host.pubkey}/{game.id}", [*opens, game.announced("start")])
    assert len(topics) == 5 and f"dm/{game.dm_key.pubkey}" in topics


def test_only_an_l1_or_named_hosts_game_is_listed(game):
    host = game.host.pubkey
    work = game.host.sign(1, [["nonce", "63314", "20"]], "", START)  # Mined beforehand.
    assert [filing.topic for filing in pipeline.filings(work)] == [f"work/{host}"]
    unlisted_in = {name.partition("/")[0] for name in pipeline.outline(game.verdict()).lists}
    assert unlisted_in == {"werewolf-id", "werewolf-dm", "werewolf-named", "werewolf-unlisted"}
    for verdict in (game.verdict(plus=[work]), game.verdict(listed_hosts=[host])):
        lists = set(pipeline.outline(verdict).lists)
        assert {
            "werewolf",
            "werewolf/status/verified",
            *(f"werewolf/player/{k}" for k in (host, *game.keys)),
        } < lists
    assert not Game(seed=1).verdict(plus=[work]).listed


def test_a_failed_game_flags_its_host_and_an_unverifiable_one_stays_unsettled(game):
    failed = pipeline.outline(game.verdict_if("end", winner="wolves"))
    assert failed.settled and f"werewolf-host/{game.host.pubkey}/status/failed" in failed.lists
    unverifiable = pipeline.outline(game.verdict([event for event in game.events if event.kind == DM]))
    assert not unverifiable.settled
    assert set(unverifiable.members) == {game.host.pubkey, game.dm_key.pubkey, *game.keys}
