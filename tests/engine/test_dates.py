import pytest

from engine.dates import duration


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (0.4, "0 seconds"),
        (1, "1 second"),
        (600, "10 minutes"),
        (18_345, "5 hours 5 minutes"),
        (86_405, "1 day"),
    ],
)
def test_a_duration_is_given_in_its_two_largest_units(seconds, words):
    assert duration(seconds) == words
