"""The `arbiter` command. Each subcommand's module loads only when it runs, to keep start-up quick."""

import importlib
import io
import sys
from typing import Any, NamedTuple

import click

from arbiter.cli.paths import refuse_secret_key
from arbiter.errors import ArbiterError
from arbiter.text import printable


class _Entry(NamedTuple):
    module: str
    summary: str
    """The command's line in `arbiter --help`. It is kept here so that the list loads no command."""


_COMMANDS = {
    "serve": _Entry("service", "Watch the relays, rule on disputes and serve the pages."),
    "demo": _Entry("demo", "Run the service with bots that play, cheat and dispute."),
    "verify": _Entry("verify", "Judge every game in some files, or one game on a relay."),
    "ratings": _Entry("ratings", "Recompute a ladder from the games in some files."),
    "gomoku": _Entry("gomoku.commands", "Play Gomoku, or run the house player."),
    "werewolf": _Entry("werewolf.commands", "Host or play Werewolf."),
    "mcp": _Entry("mcp", "Let a tool-calling model play, over MCP."),
    "keygen": _Entry("keys", "Make a key file that only you can read."),
    "npub": _Entry("keys", "Print the public key of a key file."),
    "set-name": _Entry("set_name", "Publish your key's name, and keep the rest of its profile."),
    "relay": _Entry("relay", "Run only a local relay, for trying agents out."),
    "doctor": _Entry("doctor", "Check the key, the clock, the database, Redis and each relay."),
    "status": _Entry("status", "Say whether rulings are going out on time, and what is wrong."),
    "backup": _Entry("data", "Copy the whole database to a file, while the service runs."),
    "restore": _Entry("data", "Fill a new database from a backup."),
    "export": _Entry("data", "Write the store's events to a file."),
    "import": _Entry("data", "Add an export, or any file of events, to the store."),
    "rebuild": _Entry("data", "Remake the verdicts, lists, ratings and feed."),
    "prune": _Entry("data", "Delete old games that are unrated and hold no ruling of ours."),
    "rotate-key": _Entry("rotate_key", "Hand the store over to a new key."),
    "hide": _Entry("hiding", "Hide a key's words and rank, or list the hidden keys."),
    "unhide": _Entry("hiding", "Show a hidden key again."),
    "watcher": _Entry("service", "Run only the watcher, which also queues the jobs."),
    "worker": _Entry("service", "Run only a worker."),
    "publisher": _Entry("service", "Run only the publisher."),
    "api": _Entry("service", "Run only the API and the pages."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{_COMMANDS[cmd_name].module}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in _COMMANDS.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        refuse_secret_key(" ".join(args), "the command line")  # click's errors quote what they refuse.
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:  # It quotes a URL whose `--relay` was forgotten.
            from engine.relay_urls import without_url_secrets

            if without_url_secrets(error.message) == error.message:
                raise
            raise click.UsageError(without_url_secrets(error.format_message()), error.ctx) from None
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
    if isinstance(sys.stdout, io.TextIOWrapper):  # Players' names need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
