"""Text made safe to show or to sign, and a progress bar."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff")
_HASHED_DIFFERENTLY = re.compile("[\x7f\ud800-\udfff]")


def printable(text: str) -> str:
    """One line without control characters, lone surrogates or marks that reorder what follows."""
    if text.isprintable():
        return text
    return "".join(_replacement(character) for character in text)


def _replacement(character: str) -> str:
    if character in "\t\r\n":
        return " "
    unsafe = character in _DIRECTION_OVERRIDES or unicodedata.category(character) in _UNSAFE_CATEGORIES
    return "\ufffd" if unsafe else character


def portable(text: str) -> str:
    """A user's text, to be signed, without the characters that relays hash differently.

    An event's id is the hash of its JSON. strfry escapes U+007F where JavaScript does not, and a lone
    surrogate has no UTF-8 form at all, so a relay may refuse an event that holds either. JSON inside an
    event is safe, as we write it in ASCII.
    """
    return _HASHED_DIFFERENTLY.sub("", text)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal. Gives a function to call with each amount done."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
