"""The budget, shedding and pruning. The watcher's side is in tests/arbiter/watcher/test_housekeeper.py."""

import pytest
from sqlalchemy import func, select

from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import CHALLENGE, MOVE
from engine.profiles import PROFILE
from engine.selection import Held
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import append, fill, judge_all, junk, unsigned
from tests.support.werewolf import Game
from workers import backup
from workers.store import archive, coverage, inboxes, judging, lists, outbox, room, schema, verdicts
from workers.store.coverage import ReadFrom, RelayState
from workers.store.outbox import Signed

NOW = START + 1000


def challenges(number, first=0):
    keys = (f"{n:08x}".ljust(64, "a") for n in range(first, first + number))
    return [unsigned(pubkey, CHALLENGE, [], '{"game":"gomoku"}', START) for pubkey in keys]


def orphans(number):
    return [unsigned("a" * 64, MOVE, [["g", f"{n:064x}"]], "x" * 800, START) for n in range(number)]


def shed_to(store, used_bytes, now=NOW):
    room.set_max_bytes(store, int(used_bytes / room.SHED_OVER))
    room.shed(store, lambda: now)


def held(store, events):
    return len(archive.held_ids(store, (event.id for event in events)))


def test_padding_goes_first_then_unknown_games_then_unplayed_ones_and_a_played_game_never(store):
    played, untaken, unknown = Match(BLACK_WINS), challenges(300), orphans(600)
    strangers = junk(played, 100)
    padded = junk(played, 100, content="x" * 7000)
    sizes = []
    for events in [*played.events, *strangers], untaken, unknown, padded:
        fill(store, events, NOW)
        sizes.append(room.usage(store).used_bytes)

    shed_to(store, (sizes[2] + sizes[3]) // 2)
    assert 0 < sum(archive.get(store, event.id) == event for event in padded) < 100
    assert held(store, unknown) == 600
    shed_to(store, (sizes[1] + sizes[2]) // 2 + 100_000)
    assert 0 < held(store, unknown) < 600
    assert held(store, untaken) == 300
    shed_to(store, 1)
    assert held(store, unknown + untaken) == 0
    assert held(store, played.events + strangers + padded) == archive.count(store) == 211
    assert room.usage(store).is_full


def test_shedding_leaves_nothing_behind(store):
    invitation, game = Match(accepted=False, invite=key("invitee").pubkey), Game()
    profile = invitation.black.sign(PROFILE, [], '{"name":"Al"}', START)
    fill(store, [*invitation.events, profile, *Match().events, game.events[0], *orphans(3)], NOW)
    assert inboxes.stamps(store, [key("invitee").pubkey]) != [None]
    shed_to(store, 1)
    counts = {
        name: store.value(select(func.count()).select_from(table))
        for name, table in schema.metadata.tables.items()
    }
    assert {name for name, count in counts.items() if count} == {"notes", "counters"}
    assert (archive.count(store), judging.game_count(store)) == (0, 0)


def test_shedding_a_game_passes_only_once_over_the_events_that_another_game_keeps(store):
    if not store.path:
        pytest.skip("it counts SQLite's steps")

    def steps_to_shed(number):
        unplayed, played = Match(accepted=False), Match(BLACK_WINS)
        shared = [
            unsigned("a" * 64, MOVE, [["g", unplayed.id], ["g", played.id]], "", START) for _ in range(number)
        ]
        own = junk(unplayed, number)
        fill(store, [*unplayed.events, *played.events, *shared, *own], NOW)
        steps = []
        store.connection().connection.dbapi_connection.set_progress_handler(lambda: steps.append(1), 100)
        shed_to(store, 1)
        assert (held(store, shared), held(store, own)) == (number, 0)
        return len(steps)

    assert steps_to_shed(1200) < 6 * steps_to_shed(300)


def test_a_move_that_also_names_an_unknown_game_stays_with_its_match(store):
    match = Match(BLACK_WINS)
    shared = match.sign(match.black, MOVE, "a9", [["g", "f" * 64]])
    fill(store, [*match.events, *orphans(30)], NOW)
    shed_to(store, 1)
    assert (archive.count(store), archive.get(store, shared.id)) == (len(match.events), shared)


def unfiled_move(store):
    """A match that is not known, and its last move, which a played one has kept."""
    played, match = Match(BLACK_WINS), Match()
    others = [["g", played.id], *(["g", f"{place:064x}"] for place in range(room.WIDE_TOPICS))]
    move = match.sign(match.black, MOVE, "h8", [["ply", "1"], *others])
    fill(store, [*played.events, move], NOW)
    shed_to(store, 1)
    return match, move


def test_a_read_that_met_a_wide_move_before_its_match_was_known_proves_nothing(store):
    match, move = unfiled_move(store)
    name, url = match_ref(match.id), "wss://relay.example"
    assert archive.to_file_again(store, [move], archive.Occasion(asked_for=[name]), NOW + 2) == set()
    append(store, match.events[:2], NOW + 3)  # From another relay.
    coverage.mark(store, url, NOW + 1, [name])
    assert coverage.topic_infos(store, [name])[name].own_read_at(url) == 0
    assert archive.to_file_again(store, [move], archive.Occasion(asked_for=[name]), NOW + 4) == {move.id}


def test_a_wide_event_that_we_hold_is_not_counted_as_new(store):
    match, move = unfiled_move(store)
    append(store, match.events[:2], NOW)
    assert archive.append(store, [Held(move, None, None)], NOW) == archive.Appended(0, [match_ref(match.id)])
    assert archive.append(store, [Held(move, None, None)], NOW) == archive.Appended()


def test_filings_that_a_rebuild_gives_back_take_room(store):
    if store.path:
        pytest.skip("only PostgreSQL's size is an estimate")
    played = Match(BLACK_WINS)
    others = [["g", f"{place:064x}"] for place in range(room.WIDE_TOPICS + 1)]
    fill(store, [*played.events, played.sign(played.black, MOVE, "a9", others)], NOW)
    shed_to(store, 1)
    filing_count = select(func.count()).select_from(schema.filings)
    filed, used_bytes = store.value(filing_count), room.usage(store).used_bytes
    archive.refile(store, NOW, lambda _: None)
    gained = store.value(filing_count) - filed
    assert room.usage(store).used_bytes - used_bytes == gained * room._FILING_BYTES > 0


def test_an_old_challenge_that_is_being_rebroadcast_is_shed_as_a_new_one(store):
    rebroadcast, stale = Match(start=START - 5000, accepted=False), challenges(room._BATCH)
    fill(store, stale, START)
    fill(store, rebroadcast.events, NOW)
    assert room._shed_unplayed(store, lambda: NOW)
    assert (held(store, stale), held(store, rebroadcast.events)) == (0, 1)


def test_a_game_that_has_changed_since_its_verdict_is_not_shed(store):
    match = Match(["h8"])
    fill(store, match.events[:2], NOW)
    append(store, match.events, NOW)
    shed_to(store, 1)
    assert held(store, match.events) == 3


def test_an_owners_older_challenge_takes_the_place_of_one_that_is_shed(store):
    matches = [Match(start=START - n, black=key("owner"), accepted=False) for n in range(60)]
    for age, match in enumerate(matches):
        fill(store, match.events, NOW + age)
    assert room._shed_unplayed(store, lambda: NOW)
    assert lists.listing(store, "matches", 99).games == [match_ref(match.id) for match in matches[25:45]]


@pytest.mark.parametrize(("was_shed", "seen"), [(False, NOW - 5), (True, None)])
def test_reads_from_before_a_game_was_shed_prove_nothing_of_it(store, was_shed, seen):
    match, state = Match(), RelayState(history_at=NOW - 5)
    if was_shed:
        fill(store, match.events, NOW)
        shed_to(store, 1)
    append(store, match.events, NOW + 5, read_from=ReadFrom("ws://a", state))
    coverage.mark(store, "ws://a", NOW - 1, [match_ref(match.id)])
    topic = coverage.topic_infos(store, [match_ref(match.id)])[match_ref(match.id)]
    assert {each.seen for batch in archive.scan(store) for each in batch} == {seen}
    assert (topic.history_at(state), topic.own_read_at("ws://a")) == (
        (0, 0) if was_shed else (NOW - 5, NOW - 1)
    )


def test_a_shed_game_opens_again_although_another_game_kept_its_opening(store):
    match = Match(accepted=False)
    fill(store, match.events, NOW)
    with store.writing():
        room._forget_games(store, [match_ref(match.id)])
    assert archive.worth_verifying(store, match.events) == {match.id}
    fill(store, match.events, NOW)
    assert verdicts.get(store, match_ref(match.id)).status == "open"
    assert archive.worth_verifying(store, match.events) == set()


def test_only_old_games_that_are_unrated_and_not_ours_to_rule_on_are_pruned(store):
    rated, abandoned, ruled, due, backdated = Match(BLACK_WINS), *(Match(["h8"]) for _ in range(4))
    due.dispute()
    later = START + 40 * DAY_S
    fill(store, [event for match in (rated, abandoned, ruled, due) for event in match.events], later)
    fill(store, backdated.events, later, {backdated.id: later})
    outbox.add(store, Signed(match_ref(ruled.id), "", START, ruled.challenge, {}))
    judge_all(store, later)
    assert list(room.prunable(store, room.Old(later, last_verdict=0))) == []

    before = backup.old_games(store, later - 30 * DAY_S, later)
    assert list(room.prunable(store, before)) == [[match_ref(abandoned.id)]]
    every = [match_ref(match.id) for match in (rated, abandoned, ruled, due, backdated)]
    assert room.prune(store, every, before, lambda: later) == 1
    assert [bool(stored) for stored in verdicts.get_many(store, every)] == [True, False, True, True, True]
    assert held(store, abandoned.events) == 0
