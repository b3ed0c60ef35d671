"""From a file to its JSON values, which may be on one line each or spread over many.

A broken value costs only itself: scanning goes on at the next line that starts with `{` or `[`.
"""

import io
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from arbiter.errors import ArbiterError
from engine import jsontext

MAX_FILE_CHARACTERS = 2**31
MAX_BROKEN_VALUES = 1000

_NEXT_VALUE = re.compile(r"[^\s\ufeff]")  # Files joined by `cat` keep their BOMs.
_NEXT_LINE_WITH_A_VALUE = re.compile(r"\n(?=\ufeff?[\[{])")
_PIECE = 2**24


def open_text(name: str) -> io.TextIOWrapper:
    """A file, or standard input for `-`."""
    try:
        return io.TextIOWrapper(sys.stdin.buffer if name == "-" else Path(name).open("rb"), "utf-8-sig")
    except OSError as error:
        raise ArbiterError(f"cannot read {name}: {error.strerror}") from None


def read_text(name: str) -> str:
    try:
        with open_text(name) as file:
            pieces = list(islice(iter(lambda: file.read(_PIECE), ""), MAX_FILE_CHARACTERS // _PIECE + 1))
    except UnicodeDecodeError:
        raise ArbiterError(f"cannot read {name}: it is not UTF-8 text; save it as UTF-8") from None
    if len(pieces) * _PIECE > MAX_FILE_CHARACTERS:
        raise ArbiterError(f"cannot read {name}: it is over 2 GiB; split it")
    return "".join(pieces)


def json_values(text: str) -> Iterator[Any]:
    """Each JSON value, or the BadJson that stands in its place."""
    position = 0
    broken = 0
    while True:
        found = _NEXT_VALUE.search(text, position)
        if found is None:
            return
        start = found.start()
        if text[start] not in "[{":
            position = _next_line_with_a_value(text, start)
            yield jsontext.BadJson("expected an object or an array")
            continue
        try:
            value, position = jsontext.loads_from(text, start)
        except jsontext.BadJson as error:
            broken += 1
            if broken > MAX_BROKEN_VALUES:  # Each costs a pass over the text, to find its line number.
                raise ArbiterError(
                    f"over {MAX_BROKEN_VALUES} values are not JSON, the last: {error}"
                ) from None
            value, position = error, _next_line_with_a_value(text, start)
        yield value


def _next_line_with_a_value(text: str, start: int) -> int:
    found = _NEXT_LINE_WITH_A_VALUE.search(text, start)
    return found.end() if found else len(text)
