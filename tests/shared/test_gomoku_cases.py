import json
import random

import msgspec
import pytest

from engine.events import is_genuine, parse
from engine.evidence import Evidence
from engine.gomoku.judge import judge
from tests.support.cli import arbiter

pytestmark = pytest.mark.shared


def differences(case, verdict):
    found = {**verdict, "ignored": {entry["id"]: entry["why"] for entry in verdict["ignored"]}}
    found["ignored"] = {
        event_id: found["ignored"].get(event_id) for event_id in case["expect"].get("ignored", {})
    }
    return {field: (found[field], value) for field, value in case["expect"].items() if found[field] != value}


@pytest.fixture(scope="module")
def cases(shared):
    return [json.loads(line) for line in (shared / "cases/gomoku.jsonl").read_text().splitlines()]


def test_every_case_in_any_order_and_with_duplicates(cases):
    shuffler = random.Random(1)
    assert cases
    for case in cases:
        events = [event for event in map(parse, case["events"]) if is_genuine(event)]
        verdicts = []
        for _ in range(10):
            verdicts.append(judge(case["id"], Evidence(events, case["now"], case.get("seen", {}))))
            events = events + shuffler.choices(events, k=3)
            shuffler.shuffle(events)
        assert differences(case, msgspec.to_builtins(verdicts[0])) == {}, case["name"]
        assert all(verdict == verdicts[0] for verdict in verdicts), case["name"]


def test_every_case_through_the_command(shared, cases):
    result = arbiter("verify", "--json", shared / "cases/gomoku.jsonl")
    for case, line in zip(cases, result.stdout.splitlines(), strict=True):
        assert differences(case, json.loads(line)) == {}, case["name"]
    assert result.exit_code == 0
