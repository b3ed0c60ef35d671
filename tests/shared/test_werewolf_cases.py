import json
import random
from base64 import b64decode

import pytest

from engine import games, nip04
from engine.events import is_genuine, parse
from engine.evidence import Evidence
from engine.werewolf import pipeline

pytestmark = pytest.mark.shared


def test_every_case_in_any_order_and_with_duplicates(shared):
    cases = [json.loads(line) for line in (shared / "cases/werewolf.jsonl").read_text().splitlines()]
    shuffler = random.Random(1)
    assert cases
    for case in cases:
        game_id = f"{case['host']}/{case['id']}"
        events = [event for event in map(parse, case["events"]) if is_genuine(event)]
        verdicts = []
        for _ in range(5):
            verdicts.append(pipeline.verdict(game_id, Evidence(events, case["now"], case.get("seen", {}))))
            events = events + shuffler.choices(events, k=3)
            shuffler.shuffle(events)
        filed = dict(games.group_by_game(events))[f"werewolf/{game_id}"]
        verdicts.append(pipeline.verdict(game_id, Evidence(filed, case["now"], case.get("seen", {}))))

        expected, verdict = dict(case["expect"]), verdicts[0]
        codes, wanted = {problem.code for problem in verdict.problems}, set(expected.pop("problems"))
        assert {field: getattr(verdict, field) for field in expected} == expected, (case["name"], codes)
        assert wanted <= codes if wanted else not codes, (case["name"], codes)
        assert all(each == verdict for each in verdicts), case["name"]


def test_nip04_agrees_with_other_implementations(shared):
    vectors = json.loads((shared / "vectors/nip04.json").read_text())
    assert vectors
    for vector in vectors:
        key = nip04.conversation_key(bytes.fromhex(vector["sk1"]), vector["pk2"])
        assert key == nip04.conversation_key(bytes.fromhex(vector["sk2"]), vector["pk1"])
        assert key.hex() == vector["conversation_key_derived"]
        assert nip04.decrypt(key, vector["ciphertext"]) == vector["plaintext"]
        iv = b64decode(vector["ciphertext"].partition("?iv=")[2])
        assert nip04.encrypt(key, vector["plaintext"], iv) == vector["ciphertext"]
