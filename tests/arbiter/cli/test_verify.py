import json
import os
import subprocess
import sys

import pytest
from msgspec import to_builtins

from arbiter.files import scanning
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, START, Match, hash_of
from tests.support.werewolf import Game

MATCH = Match(BLACK_WINS)
MATCH.move(3, "h8", at=MATCH.events[4].created_at - 1)
EVENTS = to_builtins(MATCH.events)
LINES = "\n".join(map(json.dumps, EVENTS))
BUNDLE = {"events": EVENTS, "id": MATCH.id}

FORMS = {
    "array": json.dumps(EVENTS),
    "pretty array": json.dumps(EVENTS, indent=2),
    "lines": LINES,
    "lines from Windows": "\ufeff" + LINES.replace("\n", "\r\n\r\n") + "\r\n",
    "joined files": LINES.replace("\n", "\n\ufeff"),
    "pretty events": "\n".join(json.dumps(event, indent=4) for event in EVENTS),
    "frames": "\n".join(json.dumps(["EVENT", "sub", event]) for event in EVENTS) + '\n["EOSE","sub"]',
    "array of frames": json.dumps(
        [*(["EVENT", "sub", event] for event in EVENTS), ["EOSE", "sub"]], indent=2
    ),
    "bundle": json.dumps(BUNDLE),
    "pretty bundle": json.dumps(BUNDLE | {"now": None, "seen": None, "host": None}, indent="\t"),
    "array of bundles": json.dumps([BUNDLE]),
    "bundle naming its game": json.dumps({"events": EVENTS, "game": "gomoku"}),
}


def verify(text, *arguments):
    result = arbiter("verify", "--json", *arguments, "-", stdin=text.encode())
    return result, [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_file_gives_the_same_verdict(form):
    result, (verdict,) = verify(FORMS[form])
    assert (result.exit_code, result.stderr) == (0, "")
    assert verdict["outcome"] == {
        "result": "first",
        "reason": "five",
        "plies": 9,
        "final_hash": hash_of(BLACK_WINS),
    }


def test_the_default_output_has_the_board_the_verdict_and_the_ignored_events():
    output = arbiter("verify", "-", stdin=LINES).stdout
    assert "Black wins with five in a row after 9 plies" in output
    assert "occupied" in output
    assert "a b c d e f g h i j k l m n o" in " ".join(output.split())


def test_bad_events_are_skipped_and_counted():
    forged, malformed = json.dumps(EVENTS[-2] | {"content": "o1"}), json.dumps(EVENTS[0] | {"kind": "x"})
    result, (verdict,) = verify(
        "\n".join(["connecting…", forged, malformed, '{"id": "cut sho', LINES, "[" * 50_000])
    )
    assert result.exit_code == 0
    first = "not JSON: expected an object or an array"
    assert result.stderr == f"Skipped 5: 3 not JSON, 1 malformed, 1 forged (first: {first}).\n"
    assert verdict["status"] == "ended"


def test_loose_events_are_pooled_across_files_but_each_bundle_stands_alone(tmp_path):
    (tmp_path / "start").write_text(json.dumps(EVENTS[:5]))
    (tmp_path / "bundle").write_text(json.dumps({"events": EVENTS[:4], "now": START + 100}))
    _, verdicts = verify(json.dumps(EVENTS[5:]), tmp_path / "start", tmp_path / "bundle")
    assert [(verdict["status"], len(verdict["moves"])) for verdict in verdicts] == [
        ("playing", 2),
        ("ended", 9),
    ]


def test_now_comes_from_the_option_before_the_bundle():
    bundle = json.dumps({"events": EVENTS[:4], "now": START + 100})
    assert verify(bundle, "--now", START + 99_999)[1][0]["status"] == "overdue"


def test_a_match_can_be_picked_by_its_note_id():
    import nostr_sdk

    both = json.dumps(EVENTS + to_builtins(Match().events))
    assert len(verify(both)[1]) == 2
    _, (verdict,) = verify(both, "--match", nostr_sdk.EventId.parse(MATCH.id).to_bech32())
    assert verdict["id"] == MATCH.id


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no events"),
        (LINES.encode("utf-16"), "not UTF-8"),
        (json.dumps(EVENTS, indent=1)[:-40].encode(), "not JSON"),
        (json.dumps(EVENTS[1:]).encode(), "no game was found"),
        (json.dumps(BUNDLE | {"now": "today"}).encode(), "$.now"),
        (json.dumps(BUNDLE | {"id": "0" * 64}).encode(), "no game was found"),
        (b"{\n" * (scanning.MAX_BROKEN_VALUES + 1), "values are not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_named_with_its_cause_and_the_others_are_still_judged(tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    result, verdicts = verify(json.dumps(to_builtins(Match().events)), tmp_path / "bad.json")
    assert (result.exit_code, len(verdicts)) == (2, 1)
    assert cause in result.stderr
    assert "bad.json" in result.stderr


def test_verify_loads_no_compiler_and_so_needs_no_folder_for_its_cache():
    command = [sys.executable, "-X", "importtime", "-m", "arbiter", "verify", "-"]
    ran = subprocess.run(command, input=LINES, capture_output=True, text=True)
    assert "Black wins with five in a row" in ran.stdout
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "engine.gomoku.judge" in loaded
    assert loaded.isdisjoint({"numba", "numpy"})


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252"])
def test_text_that_the_terminal_cannot_show_is_escaped(encoding):
    game = Game()
    game.night()
    game.say(min(game.table.alive), "café 狼")
    ran = subprocess.run(
        [sys.executable, "-m", "arbiter", "verify", "-"],
        input=json.dumps(to_builtins(game.events)).encode(),
        env=os.environ | {"PYTHONIOENCODING": encoding},
        capture_output=True,
    )
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert "café \\u72fc" in ran.stdout.decode(encoding)
