import msgspec

from engine.events import Event
from engine.evidence import Evidence
from engine.werewolf.judge import judge
from engine.werewolf.secrecy import without_secrets
from tests.conformance import run


def test_no_conformance_case_needs_a_dm_that_is_kept_secret():
    cases = run.load(run.CASES, "werewolf")
    assert any("conv-key" in str(case["expect"]) for case in cases)
    for case in cases:
        events = [msgspec.convert(each, Event) for each in case["events"]]
        whole = Evidence(events, case["now"], case.get("seen") or {})
        public = without_secrets(f"{case['host']}/{case['id']}", whole).evidence
        assert judge(case["host"], case["id"], public) == judge(case["host"], case["id"], whole), case["name"]
