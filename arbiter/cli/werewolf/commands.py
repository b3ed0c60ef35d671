"""`arbiter werewolf`: the commands of a host and of a player."""

import logging

import click

from arbiter.cli.werewolf import host_commands, player_commands
from arbiter.text import printable


class _Progress(logging.Handler):
    """What a host or a bot is doing goes to stderr, and leaves stdout to the answer."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(record.getMessage()), err=True)


_PROGRESS = _Progress()


@click.group(commands=[*host_commands.COMMANDS, *player_commands.COMMANDS])
def werewolf() -> None:
    """Host or play Werewolf.

    A host runs `open` and then `loop`. A player runs `join`, and then `wait` until something is due.
    """
    agents = logging.getLogger("arbiter.agents.werewolf")
    agents.setLevel(logging.INFO)
    agents.addHandler(_PROGRESS)
