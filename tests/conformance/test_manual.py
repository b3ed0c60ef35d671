"""The examples in docs/verifying.md, run as they are written."""

import doctest
import re
import sys
from pathlib import Path

import pytest
from msgspec import to_builtins

from engine.api import judge_events
from tests.conformance import run
from tests.support.rulings import ARBITER, rewritten_match

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/verifying.md").read_text()


def test_the_python_session_gives_what_it_shows(monkeypatch):
    monkeypatch.chdir(ROOT)
    session = "\n".join(re.findall(r"```pycon\n(.*?)```", PAGE, re.DOTALL))
    example = doctest.DocTestParser().get_doctest(session, {}, "verifying.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


def test_the_adapter_passes_the_gomoku_cases(capsys):
    (adapter,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert run.main(["--game", "gomoku", "--", sys.executable, "-c", adapter]) == 0
    assert capsys.readouterr().out in PAGE


def test_trust_takes_hex_pubkeys():
    match, _, ruling = rewritten_match()
    events, now = to_builtins(match.events), ruling.created_at
    (doubting,) = judge_events(events, now).verdicts
    (trusting,) = judge_events(events, now, trust=[ARBITER.pubkey]).verdicts
    assert (doubting.ruling, doubting.rulings[0].witnessed_grade) == (None, "right")
    assert trusting.ruling == ruling.id
    with pytest.raises(ValueError, match="lists of pubkeys"):
        judge_events(events, now, trust=ARBITER.pubkey)
