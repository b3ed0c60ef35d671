"""The type of every option and argument that takes a path."""

import os
import re
from pathlib import Path
from typing import Any

import click

from arbiter.cli.secret_keys import SECRET_KEY

# Ids are hex too, so `<id>.json` and `games/<id>` are paths.
_BARE_HEX = re.compile(r"\W*(0x)?[0-9a-f]{60,}\W*", re.I)


class UserPath(click.Path):
    """Expands `~`, which no shell does after `=` or in an env file, and refuses a secret key unshown."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = os.path.expanduser(value)  # noqa: PTH111 (Path's raises for an unknown user)
        if SECRET_KEY.search(path) or (_BARE_HEX.fullmatch(path) and not os.path.lexists(path)):
            self.fail("that is not a path, and could be a secret key: give a file's name", param, ctx)
        return super().convert(path, param, ctx)


# Whoever opens the file says why it cannot be read.
PATH = UserPath(readable=False, path_type=Path)
PATH_AS_TEXT = UserPath(readable=False)
