"""What each release offered is still offered. The lists are made by surface.py, and never change."""

import json
from pathlib import Path

from tests.compatibility.surface import breaks, describe

RELEASES = {path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*.json")}


def test_a_program_written_for_any_release_keeps_working(store):
    current = describe(store.url, with_imported_names=True)
    assert "1.0.0" in RELEASES
    for version, released in RELEASES.items():
        found = breaks(released, current)
        assert not found, "\n".join([f"since {version}:", *found])


def test_an_addition_passes_but_a_removal_or_a_new_requirement_fails():
    released = {"offers": ["f", "f(a)"], "requires": {"f": ["a"]}}
    assert breaks(released, {"offers": ["f", "f(a)", "f(b)", "g"], "requires": {"f": [], "g": ["c"]}}) == []
    assert breaks(released, {"offers": ["f", "f(b)"], "requires": {"f": ["b"]}}) == [
        "gone or changed: f(a)",
        "newly required: b of f",
    ]
