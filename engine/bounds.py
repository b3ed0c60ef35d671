"""Strangers' text and numbers, cut down to what a verdict may show.

Sizes are bytes of the JSON that we write, which is ASCII: a letter takes 1, `é` takes 6 and an emoji 12.
"""

from bisect import bisect_right

from engine import jsontext

MAX_INTEGER = 2**53 - 1  # The largest that JavaScript reads exactly.
ELLIPSIS = "…"


def json_size(value: object) -> int:
    return len(jsontext.dumps(value))


def clamped(number: int) -> int:
    return max(-MAX_INTEGER, min(number, MAX_INTEGER))


def beginning(text: str, max_length: int, max_bytes: int) -> str:
    """As much of the text as fits both limits."""
    text = text[:max_length]
    if _text_size(text) <= max_bytes:
        return text
    fitting = bisect_right(range(1, len(text) + 1), max_bytes, key=lambda length: _text_size(text[:length]))
    return text[:fitting]


def shortened(text: str, max_length: int) -> str:
    """The text, or its beginning and an ellipsis: at most `max_length` characters, of 6 bytes on average."""
    if beginning(text, max_length, 6 * max_length) == text:
        return text
    return beginning(text, max_length - 1, 6 * (max_length - 1)) + ELLIPSIS


def _text_size(text: str) -> int:
    return json_size(text) - len('""')
