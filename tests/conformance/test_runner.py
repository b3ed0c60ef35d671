"""The runner fails an implementation that is wrong."""

import sys

import pytest

from tests.conformance import run


def run_on(code):
    return run.main(["--game", "gomoku", "--timeout", "60", "--", sys.executable, "-c", code])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("""for _ in open(0): print('{"status": "open"}')""", 'status: expected "ended", got "open"'),
        ("for _ in open(0): print('thinking')", 'expected a JSON object, got "thinking"'),
        ("import json\nfor line in open(0): print(json.dumps(json.loads(line).get('expect')))", "got null"),
        ("print('{}')", "lines of output, and got 1"),
    ],
    ids=["one answer to all", "no JSON", "copies the expectation", "stops early"],
)
def test_a_wrong_implementation_fails_with_the_reason(capsys, code, message):
    assert run_on(code) == 1
    assert message in capsys.readouterr().out


def test_a_command_that_cannot_start_is_an_error(capsys):
    with pytest.raises(SystemExit, match="2"):
        run.main(["--", "/no/such/judge"])
    assert "/no/such/judge" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("expect", "verdict", "agrees"),
    [
        ({"ignored": {"a": "rewrite"}}, {"ignored": [{"id": "a", "why": "rewrite"}, {"id": "b"}]}, True),
        ({"ignored": {"a": "rewrite"}}, {"ignored": [{"id": "a", "why": "occupied"}]}, False),
        ({"ignored": {"a": "rewrite"}}, {"ignored": 5}, False),
        ({"problems": ["deck"]}, {"problems": [{"code": "commit"}, {"code": "deck"}]}, True),
        ({"problems": ["deck"]}, {"problems": [{"code": "commit"}]}, False),
        ({"problems": []}, {"problems": [{"code": "commit"}]}, False),
        ({"outcome": None}, {}, True),
    ],
)
def test_how_a_verdict_is_compared(expect, verdict, agrees):
    assert (run.differences({"expect": expect}, verdict) == []) == agrees
