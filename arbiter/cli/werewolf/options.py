"""What the host's and the players' commands share."""

import logging
from collections.abc import Callable
from typing import Any

import click

from arbiter.cli.options import pace_option
from arbiter.text import printable
from engine import jsontext


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(record.getMessage()), err=True)


_PROGRESS = _Progress()


def show_progress() -> None:
    """What a host or a bot is doing goes to stderr, and leaves stdout to the answer."""
    agents = logging.getLogger("arbiter.agents.werewolf")
    agents.setLevel(logging.INFO)
    agents.addHandler(_PROGRESS)


def game_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The game's id, and `--pace`."""
    return click.argument("game_id", metavar="ID")(pace_option(command))


def answer(as_json: bool, value: object, *lines: str) -> None:
    click.echo(jsontext.dumps(value) if as_json else "\n".join(map(printable, lines)))
