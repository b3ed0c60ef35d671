"""Our judge against the conformance cases: those in the repository, and those in SHARED_DIR."""

import json
import random
import sys

import pytest

from engine.api import judge_events, to_json
from tests.conformance import run

SHARED = ("cases", "new-cases")


@pytest.fixture(params=["shipped", *(pytest.param(name, marks=pytest.mark.shared) for name in SHARED)])
def folder(request):
    return run.CASES if request.param == "shipped" else request.getfixturevalue("shared") / request.param


def test_the_command_passes_every_case(folder, capsys):
    status = run.main(
        ["--cases", str(folder), "--", sys.executable, "-m", "arbiter", "verify", "--json", "-"]
    )
    assert status == 0, capsys.readouterr().out


@pytest.mark.parametrize("game_type", run.GAME_TYPES)
def test_the_python_api_passes_every_case_in_any_order_and_with_repeats(folder, game_type):
    cases, chance = run.load(folder, game_type), random.Random(1)
    assert cases
    for case in cases:
        events, lines = case["events"], set()
        for _ in range(4):
            verdicts = judge_events(
                events, case["now"], seen=case.get("seen"), arrived=case.get("arrived")
            ).verdicts
            (verdict,) = (each for each in verdicts if is_about(each, case))
            lines.add(to_json(verdict))
            events = events + chance.choices(events, k=3)
            chance.shuffle(events)
        assert len(lines) == 1, case["name"]
        assert run.differences(case, json.loads(lines.pop())) == [], case["name"]


def is_about(verdict, case):
    return verdict.id == case["id"] and getattr(verdict, "host", None) == case.get("host")
