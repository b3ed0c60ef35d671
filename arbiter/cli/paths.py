"""The type of every option and argument that takes a path, and noticing a secret key in the wrong place."""

import os
import re
from pathlib import Path
from typing import Any

import click

from arbiter.errors import ArbiterError

# A mistyped nsec still gives most of a key away. In bare hex, a key cannot be told from an id.
_SECRET_KEY = re.compile(r"nsec1[a-z0-9]{20}|sk_hex\W+[0-9a-f]{20}", re.I)
# Ids are hex too, so `<id>.json` and `games/<id>` are paths.
_BARE_HEX = re.compile(r"\W*(0x)?[0-9a-f]{60,}\W*", re.I)


def refuse_secret_key(text: str, place: str) -> None:
    if _SECRET_KEY.search(text):
        raise ArbiterError(
            f"{place} holds what could be a secret key: keep it private, and give a key file or an npub"
        )


class UserPath(click.Path):
    """Expands `~`, which no shell does after `=` or in an env file, and refuses a secret key unshown."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = os.path.expanduser(value)  # noqa: PTH111 (Path's raises for an unknown user)
        if _SECRET_KEY.search(path) or (_BARE_HEX.fullmatch(path) and not os.path.lexists(path)):
            self.fail("that is not a path, and could be a secret key: give a file's name", param, ctx)
        return super().convert(path, param, ctx)


# Whoever opens the file says why it cannot be read.
PATH = UserPath(readable=False, path_type=Path)
PATH_AS_TEXT = UserPath(readable=False)
