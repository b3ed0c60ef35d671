"""Options and argument types that several commands share."""

import functools
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from arbiter.cli.paths import PATH, refuse_secret_key
from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from arbiter.relay import urls
from arbiter.relay.pacing import SPACING_S, check_pace
from engine.ratings import elo, proven

Command = TypeVar("Command", bound=Callable[..., Any])
_NEXT_RELAY = re.compile(r",(?=\s*(?:wss?://|commons\b|,|$))", re.IGNORECASE)  # A token may hold a comma.


class _Option(click.Option):
    """Refuses a secret key in a variable, which an error would print, and `--name` would publish.

    With `ignores_urls`, a URL in its variable is taken to be meant for something else.
    """

    def __init__(self, *arguments: Any, ignores_urls: bool = False, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._ignores_urls = ignores_urls

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        value = super().resolve_envvar_value(ctx)
        refuse_secret_key(value or "", str(self.envvar))
        return None if self._ignores_urls and "://" in (value or "") else value


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """A click option that is also an ARBITER_* variable, the same under every command."""
    settings.setdefault("envvar", "ARBITER_" + flag.removeprefix("--").replace("-", "_").upper())
    settings.setdefault("show_default", "default" in settings)
    return click.option(flag, *names, cls=_Option, **settings)


def hex_id(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
    """A callback for an id or key, or several, as hex, npub, note or nevent."""
    try:
        if isinstance(value, tuple):
            return [nip19.to_hex(text) for text in value]
        return None if value is None else nip19.to_hex(value)
    except ArbiterError as error:
        raise click.BadParameter(str(error)) from None


def relay_option(default: list[str], help_text: str) -> Callable[[Command], Command]:
    def resolve(_context: click.Context, _parameter: click.Parameter, names: tuple[str, ...]) -> list[str]:
        return urls.resolve(part for name in names for part in _NEXT_RELAY.split(name) if part) or default

    return option("--relay", "relays", multiple=True, metavar="URL", callback=resolve, help=help_text)


def relays_option(command: Command) -> Command:
    """`--relay` for a command that falls back on the relay that `arbiter serve` runs."""
    help_text = f"A relay, or `commons` for the three public ones. Repeatable.  [default: {urls.LOCAL}]"
    return relay_option([urls.LOCAL], help_text)(command)


def pace_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """`--pace`, as `spacing_s`. It is checked against the command's `--relay` before the command runs."""

    @functools.wraps(command)
    def checked(*arguments: Any, **options: Any) -> Any:
        check_pace(options["spacing_s"], options["relays"])
        return command(*arguments, **options)

    help_text = "Seconds between two events on a relay. It can be shortened for relays on this machine."
    pace = option("--pace", "spacing_s", type=float, default=SPACING_S, metavar="SECONDS", help=help_text)
    return pace(checked)


def anchor_option(command: Command) -> Command:
    """Gives `anchors`, each pubkey with its rating, or None without the option."""

    def parse(
        context: click.Context, parameter: click.Parameter, given: tuple[str, ...]
    ) -> dict[str, int] | None:
        if given == ("none",):
            return {}
        anchors: dict[str, int] = {}
        for text in given:
            key, has_rating, digits = text.partition("=")
            pubkey = hex_id(context, parameter, key)
            refuse_secret_key(digits, "--anchor")
            number: Any = digits if has_rating else elo.START
            rating = click.IntRange(0, proven.MAX_RATING).convert(number, parameter, context)
            if anchors.setdefault(pubkey, rating) != rating:
                raise click.BadParameter(f"{key} is given two ratings")
        return anchors or None

    help_text = (
        "A Gomoku player of known strength, on which proven ratings rest. RATING is 1500 by default. "
        "Repeatable. These replace the anchors named before, and `none` leaves none."
    )
    return option(
        "--anchor", "anchors", multiple=True, metavar="KEY[=RATING]", callback=parse, help=help_text
    )(command)


def sk_file_option(command: Command) -> Command:
    help_text = 'Your key file: {"sk_hex": …}, hex or an nsec.'
    return option("--sk-file", required=True, type=PATH, help=help_text)(command)


def json_option(command: Command) -> Command:
    return option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")(command)
