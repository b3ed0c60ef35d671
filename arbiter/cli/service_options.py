"""The options of the service's commands, in groups, and the settings that they make."""

import os
import re
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import click

from arbiter.cli.options import Command, anchor_option, hex_id, option, relay_option
from arbiter.cli.paths import PATH_AS_TEXT
from arbiter.settings import DEFAULT_PORT, Settings, default_data
from engine.evidence import DAY_S
from workers.store import Policy

_LEAST_STORE_BYTES = 1024 * 1024
_POLICY_FIELDS = ("witness", "dispute_wait_s", "listed_hosts")


def group(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def settings_from(options: dict[str, Any]) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    if "no_witness" in given:
        given["witness"] = not given.pop("no_witness")
    policy = Policy(**{name: given.pop(name) for name in _POLICY_FIELDS if name in given})
    return Settings(policy=policy, **given)


def _http_url(_context: click.Context, _parameter: click.Parameter, value: str | None) -> str | None:
    if value and not value.isprintable():  # It goes into each ruling, and strfry refuses U+007F.
        raise click.BadParameter(f"{value!a} holds a character that cannot be printed")
    try:
        parts = urlsplit(value or "")
        if value is None or (parts.scheme in ("http", "https") and parts.hostname):
            return value and value.rstrip("/")
    except ValueError:
        pass
    raise click.BadParameter("give an http:// or https:// URL")


def _unlisted(_context: click.Context, parameter: click.Parameter, url: str | None) -> str | None:
    """Anyone on a machine can list a process's arguments, so it starts again with the URL in a variable."""
    flag, words = parameter.opts[0], list(sys.orig_argv)
    if url and re.search(r"://[^@]*:.*@|password=", url):
        for given in [flag, url], [f"{flag}={url}"]:
            for at in range(len(words)):
                if words[at : at + len(given)] == given:
                    del words[at : at + len(given)]
                    os.execve(sys.executable, words, os.environ | {str(parameter.envvar): url})
    return url


def _size(_context: click.Context, _parameter: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    found = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([kmgt])i?b?", value.strip().lower())
    size = int(float(found[1]) * 1024 ** ("kmgt".index(found[2]) + 1)) if found else 0
    if size < _LEAST_STORE_BYTES:
        raise click.BadParameter("give a size of at least 1MB, such as 32MB or 2GB")
    return size


data = option(
    "--data",
    type=PATH_AS_TEXT,
    metavar="DIR",
    default=default_data,
    show_default="~/.local/share/commons-arbiter",
    help="The folder for the key and the database.",
)
database = option(
    "--database",
    metavar="URL",
    callback=_unlisted,
    help="The database, as sqlite:///PATH or postgresql://USER@HOST/NAME.  [default: DIR/arbiter.db]",
)
redis_or_private = option(
    "--redis", metavar="URL", callback=_unlisted, help="The service's Redis, if it is not a private one."
)
redis = option("--redis", metavar="URL", required=True, callback=_unlisted, help="The service's Redis.")
store = group(data, database, redis_or_private)
shared_store = group(data, database, redis)
relays_or_own = relay_option(
    [], "A relay, or `commons` for the three public ones. Repeatable.  [default: a local one]"
)
log_format = option(
    "--log-format", type=click.Choice(["text", "json"]), default="text", help="How to write logs."
)
public_url = option("--public-url", metavar="URL", callback=_http_url, help="Where others reach the pages.")
port = option(
    "--port",
    ignores_urls=True,  # Kubernetes sets ARBITER_PORT=tcp://… if a service is named `arbiter`.
    type=click.IntRange(0, 65535),
    metavar="N",
    default=DEFAULT_PORT,
    help="The HTTP port.",
)
work_bits = option(
    "--pow",
    "work_bits",
    type=click.IntRange(0, 32),
    metavar="BITS",
    help="Mine NIP-13 work for each event.",
)
max_work_bits = option(
    "--max-pow",
    "max_work_bits",
    type=click.IntRange(0, 32),
    metavar="BITS",
    default=Settings().max_work_bits,
    help="The most NIP-13 work to mine when a relay demands it.",
)

watcher_sk_file = option(
    "--watcher-sk-file",
    type=PATH_AS_TEXT,
    metavar="FILE",
    help="A key with which the watcher signs in to a members-only relay. Not the arbiter's.",
)
max_store = option(
    "--max-store",
    "max_store_bytes",
    metavar="SIZE",
    callback=_size,
    help="The record's budget on disk, such as 32MB or 2GB.  [default: a quarter of the disk]",
)

judging = group(
    option("--no-witness", is_flag=True, help="Judge on signed events alone, not on when they were seen."),
    option(
        "--dispute-wait",
        "dispute_wait_s",
        type=click.IntRange(0, DAY_S),
        metavar="SECONDS",
        help="Shorten the 24 hours before a ruling is due. Only with relays on loopback.",
    ),
    option(
        "--list-host",
        "listed_hosts",
        multiple=True,
        metavar="KEY",
        callback=hex_id,
        help="List this Werewolf host without proof of work. Repeatable.",
    ),
    anchor_option,
)
publishing = group(
    option("--dry-run", is_flag=True, help="Judge, and publish nothing."),
    work_bits,
    max_work_bits,
    option("--name", help="Publish a profile with this name."),
    option("--publish-ratings", is_flag=True, help="Publish the leaderboards to the relays, at most hourly."),
)
serving = group(
    option("--host", metavar="ADDR", default="127.0.0.1", help="The address to listen on."),
    port,
    option(
        "--rate-limit",
        type=click.IntRange(0),
        metavar="N",
        default=Settings().rate_limit,
        help="Requests a minute for each client, or 0 for no limit.",
    ),
    option(
        "--proxy-hops",
        type=click.IntRange(0, 9),
        metavar="N",
        default=0,
        help="How many proxies of yours add to X-Forwarded-For.",
    ),
)
