"""Strangers' text, made safe to show."""

import unicodedata

_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff")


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
