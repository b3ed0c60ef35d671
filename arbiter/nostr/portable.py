"""Text that every relay hashes as we do.

An event's id is the hash of its JSON, and implementations write two kinds of character differently.
strfry escapes U+007F where JavaScript does not, and a lone surrogate has no UTF-8 form at all. So a
relay may refuse an event that holds either. JSON inside an event is safe, as we write it in ASCII.
"""

import re

_DISPUTED_CHARACTERS = re.compile("[\x7f\ud800-\udfff]")


def portable(text: str) -> str:
    """The text without those characters. Use it on a user's text before it is signed."""
    return _DISPUTED_CHARACTERS.sub("", text)
