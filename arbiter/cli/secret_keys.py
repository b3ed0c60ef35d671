"""Noticing a secret key that was typed in the wrong place. In bare hex, it cannot be told from an id."""

import re

from arbiter.errors import ArbiterError

# A mistyped nsec still gives most of a key away.
SECRET_KEY = re.compile(r"nsec1[a-z0-9]{20}|sk_hex\W+[0-9a-f]{20}", re.I)


def refuse_secret_key(text: str, place: str) -> None:
    if SECRET_KEY.search(text):
        raise ArbiterError(
            f"{place} holds what could be a secret key: keep it private, and give a key file or an npub"
        )
