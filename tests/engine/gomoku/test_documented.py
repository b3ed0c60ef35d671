from pathlib import Path
from typing import get_args

import pytest

from engine.gomoku.verdict import Grade, Reason, Status, Why

RULES = Path(__file__).parents[3] / "docs/rules.md"


@pytest.mark.parametrize("words", [Status, Reason, Why, Grade])
def test_the_rules_page_explains_every_word_of_a_verdict(words):
    page = RULES.read_text(encoding="utf-8")
    assert [word for word in get_args(words) if f"`{word}`" not in page] == []
