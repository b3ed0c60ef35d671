"""What each release offered is still offered, or is named in withdrawn.txt.

The lists are made by surface.py, and never change.
"""

import json
import re
from pathlib import Path

from tests.compatibility.surface import breaks, describe

RELEASES = {path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*.json")}
_LINES = Path(__file__).with_name("withdrawn.txt").read_text().splitlines()
WITHDRAWN = [line for line in _LINES if line and not line.startswith("#")]
NEW_NAMES = dict(line.split(" -> ") for line in WITHDRAWN if " -> " in line)


def renamed(released):
    def rename(fact):
        is_of_the_api = fact.startswith(("schema ", "GET ", "POST "))
        return re.sub(r"\w+", lambda word: NEW_NAMES.get(word[0], word[0]), fact) if is_of_the_api else fact

    return released | {"offers": list(map(rename, released["offers"]))}


def is_withdrawn(complaint):
    return any(re.match(line, complaint.partition(": ")[2]) for line in WITHDRAWN)


def test_a_program_written_for_any_release_keeps_working(redis_url):
    current = describe(redis_url, with_imported_names=True)
    assert "1.0.0" in RELEASES
    for version, released in RELEASES.items():
        found = [each for each in breaks(renamed(released), current) if not is_withdrawn(each)]
        assert not found, "\n".join([f"since {version}:", *found])


def test_an_addition_passes_but_a_removal_or_a_new_requirement_fails():
    released = {"offers": ["f", "f(a)"], "requires": {"f": ["a"]}}
    assert breaks(released, {"offers": ["f", "f(a)", "f(b)", "g"], "requires": {"f": [], "g": ["c"]}}) == []
    assert breaks(released, {"offers": ["f", "f(b)"], "requires": {"f": ["b"]}}) == [
        "gone or changed: f(a)",
        "newly required: b of f",
    ]
