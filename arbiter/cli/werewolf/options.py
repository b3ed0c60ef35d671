"""What the host's and the players' commands share."""

import click

from arbiter.cli.options import Command, option
from arbiter.errors import ArbiterError
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.urls import is_loopback
from arbiter.text import printable
from engine import jsontext


def game_options(command: Command) -> Command:
    """The game's id, and a shorter spacing for trials."""
    spacing = option("--spacing", "spacing_s", type=float, default=SPACING_S, hidden=True)
    return click.argument("game_id", metavar="ID")(spacing(command))


def checked_spacing(spacing_s: float, relays: list[str]) -> float:
    if not 0 <= spacing_s <= SPACING_S:
        raise ArbiterError(f"--spacing must be from 0 to {SPACING_S:g} seconds")
    if spacing_s != SPACING_S and not all(map(is_loopback, relays)):
        raise ArbiterError(f"--spacing is only for relays on this machine: others ask for {SPACING_S:g} s")
    return spacing_s


def answer(as_json: bool, value: object, *lines: str) -> None:
    click.echo(jsontext.dumps(value) if as_json else "\n".join(map(printable, lines)))
