"""Backup, restore, export, import, rebuild and prune. None is given a Redis."""

import json
import subprocess
import sys
import time

import pytest
from sqlalchemy import delete, update

from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import MOVE, RULING
from engine.profiles import PROFILE
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.stores import fill
from workers import ratings
from workers.store import (
    archive,
    coverage,
    hidden,
    judging,
    lists,
    open_store,
    outbox,
    room,
    schema,
    search_index,
    sqlite_url,
    verdicts,
)
from workers.store.outbox import Delivery, Signed

ARBITER = key("arbiter")


@pytest.fixture
def match(store):
    """A stored match that witnessing decides, with a ruling of ours that no relay has yet."""
    match = Match(BLACK_WINS, start=time.time() - 2 * DAY_S)
    match.move(8, "l8", at=match.time - 11)
    match.sign(match.white, 4425, "\ud83d", at=time.time() - 5)
    seen = {event.id: time.time() - 60 + number * 1.001 for number, event in enumerate(match.events)}
    store.claim_for(ARBITER.pubkey)
    fill(store, match.events, time.time(), seen)
    ruling = ARBITER.sign(RULING, [["g", match.id]], match.content("first"), int(time.time()))
    outbox.add(store, Signed(match_ref(match.id), "decision", 1, ruling, {"ws://127.0.0.1:1": Delivery()}))
    return match


def verdict(store, match):
    return json.loads(verdicts.get(store, match_ref(match.id)).json)


@pytest.fixture
def new(tmp_path):
    """A second, empty store."""
    with open_store(sqlite_url(tmp_path / "new.db")) as opened:
        yield opened


def run(command, store, *arguments, **more):
    result = arbiter(command, "--database", store.url, *arguments, **more)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_a_store_moves_whole_to_a_data_folder_and_on(store, match, new, tmp_path):
    before, exported = verdict(store, match), run("export", store)
    folder = tmp_path / ("a long name, with spaces, ? and %41 " * 4)
    as_saved_on_windows = "\ufeff" + exported.replace("\n", "\r\n")
    assert arbiter("import", "--data", folder, "-", stdin=as_saved_on_windows).exit_code == 0
    assert arbiter("export", tmp_path / "moved.jsonl", "--data", folder).exit_code == 0
    assert (folder / "arbiter.db").exists()
    assert sorted((tmp_path / "moved.jsonl").read_text().splitlines()) == sorted(exported.splitlines())

    for count in len(match.events), 0:
        assert f"of which {count} were new" in run("import", new, tmp_path / "moved.jsonl")
    assert verdict(new, match) == before
    assert before["events_alone"]
    assert (new.meta("pubkey"), len(outbox.unsent(new))) == (ARBITER.pubkey, 1)
    assert json.loads(arbiter("verify", "--json", tmp_path / "moved.jsonl").stdout) == before


def test_an_export_wrapped_as_one_array_loses_nothing(store, match, new):
    wrapped = json.dumps(list(map(json.loads, run("export", store).splitlines())), indent=2)
    result = arbiter("import", "--database", new.url, "-", stdin=wrapped)
    assert (result.exit_code, "Skipped" in result.output) == (0, False)
    assert (verdict(new, match), len(outbox.unsent(new))) == (verdict(store, match), 1)


def test_an_export_can_be_imported_in_parts(store, match, new, tmp_path):
    first, *middle, last = run("export", store).splitlines()
    parts = [tmp_path / f"{number}.jsonl" for number in range(len(middle))]
    for part, line in zip(parts, sorted(middle), strict=True):
        part.write_text("\n".join([first, line, last]))
    run("import", new, *parts)
    assert (verdict(new, match), len(outbox.unsent(new))) == (verdict(store, match), 1)


@pytest.mark.parametrize("source", ["another arbiter's export", "a bundle"])
def test_other_files_give_no_sightings(store, match, new, source):
    text = run("export", store)
    if source == "a bundle":
        events = [line for line in map(json.loads, text.splitlines()) if "sig" in line]
        text = json.dumps({"events": events, "seen": {event["id"]: event["seen"] for event in events}})
    new.claim_for(key("other").pubkey)
    assert "none counts as witnessed" in run("import", new, "-", stdin=text)
    assert {each.seen for batch in archive.scan(new) for each in batch} == {None}
    assert outbox.unsent(new) == []


def test_an_import_says_when_it_comes_too_late_to_restore_what_was_witnessed(store, match, new):
    export = run("export", store)
    assert "Warning" not in arbiter("import", "--database", store.url, "-", stdin=export).stderr
    fill(new, match.events[:4], time.time())
    assert "already held 4 " in arbiter("import", "--database", new.url, "-", stdin=export).stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.rsplit("\n", 3)[0], "cut short"),
        (lambda text: text.replace('"arbiter_export":1', '"arbiter_export":2'), "upgrade commons-arbiter"),
        (lambda text: text.replace('"arbiter_export":1', '"arbiter_export":"1"'), "without quotes"),
        (lambda text: json.dumps(list(map(json.loads, text.splitlines()[:-1]))), "cut short"),
        (lambda text: text.replace('\\"first\\"', '\\"draw\\"'), "did not sign"),
        (lambda text: text.replace('"seen":', '"seen":"n/a","was":'), "not a time in seconds"),
        (lambda text: text.replace("\n", '\n{"losses": {"chess/1": {}}}\n', 1), "names no game"),
    ],
)
def test_a_damaged_export_is_refused_and_changes_nothing(store, match, new, damage, cause):
    result = arbiter("import", "--database", new.url, "-", stdin=damage(run("export", store)))
    assert (result.exit_code, archive.count(new), new.meta("pubkey")) == (2, 0, None)
    assert cause in result.stderr


def test_a_backup_restores_to_postgresql_and_from_there_to_a_folder(store, match, cluster, tmp_path):
    hidden.hide(store, {match.white.pubkey: 5})
    coverage.save(store, "ws://127.0.0.1:1", coverage.RelayState(history_at=7))
    run("backup", store, tmp_path / "first")
    with open_store(cluster.new_database()) as moved:
        run("restore", moved, tmp_path / "first")
        assert run("export", moved) == run("export", store)
        fill(moved, Match(BLACK_WINS).events, time.time())  # Its numbers go on from those of the backup.
        run("backup", moved, tmp_path / "second")
        assert arbiter("restore", tmp_path / "second", "--data", tmp_path / "data").exit_code == 0
        with open_store(sqlite_url(tmp_path / "data/arbiter.db")) as back:
            assert run("export", back) == run("export", moved)
            assert (verdict(back, match), judging.game_count(back)) == (verdict(store, match), 2)
            assert coverage.all_states(back)["ws://127.0.0.1:1"].history_at == 7
            assert back.value("PRAGMA journal_mode") == "wal"


def test_a_backup_goes_through_a_pipe(store, match, new, tmp_path):
    (tmp_path / "piped").write_bytes(arbiter("backup", "--database", store.url, "-").stdout_bytes)
    run("restore", new, tmp_path / "piped")
    assert verdict(new, match) == verdict(store, match)


def test_a_backup_that_cannot_be_written_blames_its_file_and_not_the_database(new, tmp_path):
    backup, with_files_of_64_kb = tmp_path / "backup", ["sh", "-c", 'ulimit -f 128; exec "$@"', "sh"]
    command = [*with_files_of_64_kb, sys.executable, "-m", "arbiter", "backup", backup, "--database", new.url]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.stderr == f"Error: cannot write {backup}: check its disk for space and for faults\n"
    assert not backup.exists()


def test_a_restore_replaces_no_store_and_takes_no_damaged_backup(store, match, new, tmp_path):
    run("backup", store, backup := tmp_path / "backup")
    assert "is in use" in arbiter("restore", backup, "--database", store.url).stderr
    for damaged in backup.read_bytes()[:-5000], run("export", store).encode(), b"":
        backup.write_bytes(damaged)
        assert "is not a backup" in arbiter("restore", backup, "--database", new.url).stderr
    assert archive.count(new) == 0


@pytest.mark.parametrize("command", ["backup", "export"])
def test_the_database_is_never_written_over(new, command):
    assert "the database itself" in arbiter(command, new.path, "--database", new.url).stderr


def test_rebuild_remakes_what_is_derived(store, match):
    before = verdict(store, match)
    judging.judge_all_again(store, time.time())
    assert verdict(store, match) == before, "a verdict stays readable during a rebuild"
    assert "Rebuilt 1 games" in run("rebuild", store)
    assert verdict(store, match) == before
    assert lists.listing(store, "disputes", 9).games == [match_ref(match.id)]
    assert [player.rating for player in ratings.leaderboard(store, "gomoku", 9)] == [1532, 1468]


def test_rebuild_needs_only_the_record(store, match):
    fill(store, [match.black.sign(PROFILE, [], '{"name":"Heron"}', int(match.time))], time.time())
    before = verdict(store, match)
    store.write(update(schema.names).values(name="stale"))
    for table in schema.verdicts, schema.listings, schema.mentions, schema.filings:
        store.write(delete(table))
    assert "Rebuilt 1 games" in run("rebuild", store)
    assert verdict(store, match) == before
    assert lists.listing(store, "disputes", 9).games == [match_ref(match.id)]
    assert [player.rating for player in ratings.leaderboard(store, "gomoku", 9)] == [1532, 1468]
    assert [entry.pubkey for entry in search_index.names_with(store, "ero", 9)] == [match.black.pubkey]
    assert search_index.names_with(store, "stale", 9) == []
    assert search_index.pubkeys_starting(store, match.white.pubkey[:8], 9) == [match.white.pubkey]
    assert len(outbox.unsent(store)) == 1


def shed_everything(store):
    room.set_max_bytes(store, 1)
    room.shed(store, time.time)


def test_junk_that_an_export_restores_can_still_be_shed(store, match, new):
    fill(store, [Match(accepted=False).challenge for _ in range(30)], time.time())
    run("import", new, "-", stdin=run("export", store))
    assert judging.game_count(new) == 31
    shed_everything(new)
    assert (judging.game_count(new), verdict(new, match)) == (1, verdict(store, match))


def test_an_abridged_move_that_names_its_match_last_of_many_is_restored_to_it(store, new):
    match, others = Match(BLACK_WINS[:-1]), [["g", f"{number:064x}"] for number in range(6)]
    tags = [*others, ["g", match.id], ["ply", "9"], ["padding", "x" * 9000]]
    move = match.black.sign(MOVE, tags, "l8", match.time + 10)
    fill(store, [*match.events, move], time.time())
    shed_everything(store)
    assert archive.get(store, move.id) != move
    run("import", new, "-", stdin=run("export", store))
    assert verdict(new, match)["status"] == "ended"


def test_prune_deletes_only_old_games_that_are_unrated_and_hold_no_ruling_of_ours(store):
    long_ago = time.time() - 40 * DAY_S
    rated, recent = Match(BLACK_WINS, start=long_ago), Match(["h8"], start=time.time() - 20 * DAY_S)
    abandoned, ruled = Match(["h8"], start=long_ago), Match(["h8"], start=long_ago)
    outbox.add(
        store, Signed(match_ref(ruled.id), "decision", 1, ruled.ruling(ARBITER, "first", long_ago), {})
    )
    matches = rated, recent, abandoned, ruled
    fill(store, [event for match in matches for event in match.events], recent.time)
    ratings.finish(store, time.time())
    assert run("prune", store, "--dry-run").split() == [match_ref(abandoned.id)]
    assert judging.game_count(store) == 4
    assert "Deleted 1 games" in run("prune", store)
    assert [verdicts.get(store, match_ref(match.id)) is None for match in matches] == [0, 0, 1, 0]


def test_there_is_nothing_to_export_from_an_empty_folder(tmp_path):
    assert "there is no store" in arbiter("export", "--data", tmp_path / "data").stderr
    assert list(tmp_path.iterdir()) == []
