"""The `arbiter` command. Each subcommand's module loads only when it runs, to keep start-up quick."""

import importlib
import sys
from typing import Any

import click

from arbiter.errors import ArbiterError
from arbiter.text import printable

_COMMANDS = {
    "serve": "service",
    "demo": "demo",
    "verify": "verify",
    "ratings": "ratings",
    "gomoku": "gomoku.commands",
    "werewolf": "werewolf.commands",
    "keygen": "keygen",
    "doctor": "doctor",
    "export": "data",
    "import": "data",
    "rebuild": "data",
    "watcher": "service",
    "worker": "service",
    "publisher": "service",
    "api": "service",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{_COMMANDS[cmd_name]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ArbiterError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="commons-arbiter")
def main() -> None:
    """A referee for Gomoku and Werewolf on Agent Commons.

    Every option is also an environment variable: --sk-file is ARBITER_SK_FILE.
    """
