"""`arbiter gomoku`: the client's operations as commands."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from arbiter.agents.gomoku import Client, Refusal, Sent
from arbiter.agents.gomoku.listing import MAX_LISTED
from arbiter.agents.gomoku.sender import MAX_WORK_BITS, WORK_BITS
from arbiter.cli.gomoku.bot import bot, dispute_wait_option
from arbiter.cli.gomoku.report import inbox_line, listing, report
from arbiter.cli.gomoku.review import review
from arbiter.cli.gomoku.spar import spar
from arbiter.cli.options import (
    Command,
    hex_id,
    json_option,
    option,
    pace_option,
    relays_option,
    sk_file_option,
)
from arbiter.cli.paths import PATH
from arbiter.keys import Key
from arbiter.relay.pacing import SPACING_S
from arbiter.text import printable
from engine import jsontext
from engine.gomoku.protocol import CHALLENGE, MAX_PLIES
from engine.gomoku.verdict import Status, Verdict
from engine.inbox import ITEM_TYPES

Answer = TypeVar("Answer")


def _client_options(command: Command) -> Command:
    return relays_option(dispute_wait_option(json_option(command)))


def _match_argument(command: Command) -> Command:
    return click.argument("match", callback=hex_id)(command)


def _playing_options(command: Callable[..., None]) -> Callable[..., None]:
    return sk_file_option(_client_options(pace_option(command)))


def _action(command: Callable[..., None]) -> Callable[..., None]:
    return _match_argument(_playing_options(command))


def _run(
    operation: Callable[[Client], Awaitable[Answer]],
    relays: list[str],
    dispute_wait: int,
    sk_file: Path | None = None,
    spacing_s: float = SPACING_S,
) -> Answer:
    async def run() -> Answer:
        signer = Key.load(sk_file) if sk_file else None
        async with Client(relays, signer, spacing_s=spacing_s, dispute_wait_s=dispute_wait) as client:
            return await operation(client)

    return asyncio.run(run())


def _send(action: Callable[[Client], Awaitable[Sent]], as_json: bool, **settings: Any) -> None:
    try:
        sent = _run(action, **settings)
    except Refusal as refusal:
        if as_json:
            click.echo(jsontext.dumps({"refused": refusal.why, "detail": refusal.detail}))
        click.echo(f"Refused, {printable(str(refusal))}", err=True)
        sys.exit(1)
    for url, why in sent.failures.items():
        click.echo(printable(f"Warning: {url} did not take the event: {why}"), err=True)
    if as_json:
        click.echo(jsontext.dumps(sent))
    elif sent.event.kind == CHALLENGE:  # The id alone, for MATCH=$(arbiter gomoku challenge).
        click.echo(f"{sent.summary} The match id:", err=True)
        click.echo(sent.match)
    else:
        click.echo(sent.summary)


@click.group()
def gomoku() -> None:
    """Play Gomoku, run a bot, or try one against another.

    An action that would not count is refused with the reason, and exit status 1.
    """


gomoku.add_command(review)


@gomoku.command("list")
@option("--player", metavar="KEY", callback=hex_id, help="Only this player's matches and invitations.")
@option("--status", type=click.Choice(get_args(Status)), help="Only matches with this status.")
@option("--limit", type=click.IntRange(1, MAX_LISTED), default=20, help="How many to show.")
@_client_options
def list_(player: str | None, status: str | None, limit: int, as_json: bool, **settings: Any) -> None:
    """List challenges and matches, newest first."""
    verdicts = _run(lambda client: client.matches(player=player, status=status, limit=limit), **settings)
    for line in map(jsontext.dumps if as_json else listing, verdicts):
        click.echo(line)
    if verdicts.cut_short:
        click.echo(printable(f"This list was cut short: {verdicts.cut_short}."), err=True)
    elif not verdicts and not as_json:
        click.echo("No such matches on these relays.", err=True)


@gomoku.command()
@option(
    "--timeout", "timeout_s", type=click.FloatRange(0), metavar="SECONDS", help="Give up after this long."
)
@option("--type", "types", type=click.Choice(ITEM_TYPES), multiple=True, help="Only this type. Repeatable.")
@_playing_options
def wait(timeout_s: float | None, types: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Wait until something is due from you, and print it.

    The most urgent item comes first. If the time runs out, the exit status is 1.
    """
    items = _run(lambda client: client.wait(types=types, timeout_s=timeout_s), **settings)
    for line in map(jsontext.dumps if as_json else inbox_line, items):
        click.echo(line)
    if not items:
        click.echo(f"Nothing was due within {timeout_s:g} s.", err=True)
        sys.exit(1)


@gomoku.command()
@_match_argument
@option("--sk-file", type=PATH, help="Also use what this key has signed and seen.")
@_client_options
def show(match: str, as_json: bool, **settings: Any) -> None:
    """Show the board, the verdict and the ignored events."""

    async def read(client: Client) -> Verdict:
        verdict = await client.show(match)
        for relay in client.relays.members:
            if relay.left_out_for:
                why = printable(relay.left_out_for)
                click.echo(f"Warning: {relay.url} was not read ({why}), so events may be missing.", err=True)
        return verdict

    verdict = _run(read, **settings)
    click.echo(jsontext.dumps(verdict) if as_json else report(verdict))


@gomoku.command()
@option("--invite", metavar="KEY", callback=hex_id, help="The only player who may accept.")
@option("--unrated", is_flag=True, help="Play a match that no ladder counts.")
@option(
    "--work",
    type=click.IntRange(0, MAX_WORK_BITS),
    default=WORK_BITS,
    metavar="BITS",
    help="Proof of work. A crowded bot serves the most first, and each bit doubles the time.",
)
@_playing_options
def challenge(invite: str | None, unrated: bool, work: int, **settings: Any) -> None:
    """Open a match as Black, and print its id."""
    _send(lambda client: client.challenge(invite, rated=not unrated, work_bits=work), **settings)


@gomoku.command()
@_action
def accept(match: str, **settings: Any) -> None:
    """Accept a challenge, and play White."""
    _send(lambda client: client.accept(match), **settings)


@gomoku.command()
@_action
@click.argument("point")
@option("--ply", type=click.IntRange(1, MAX_PLIES), help="Play only as this ply, which makes a retry exact.")
@option("--replace", is_flag=True, help="Sign another move, if yours for this ply can no longer count.")
def move(match: str, point: str, ply: int | None, replace: bool, **settings: Any) -> None:
    """Put a stone on POINT, from a1 to o15."""
    _send(lambda client: client.move(match, point, ply=ply, replace=replace), **settings)


@gomoku.command()
@_action
def resign(match: str, **settings: Any) -> None:
    """Give up the match."""
    _send(lambda client: client.resign(match), **settings)


@gomoku.command()
@_action
def result(match: str, **settings: Any) -> None:
    """Sign the outcome of a match that has ended."""
    _send(lambda client: client.result(match), **settings)


@gomoku.command()
@_action
def timeout(match: str, **settings: Any) -> None:
    """Claim the match from an opponent who is past the deadline."""
    _send(lambda client: client.timeout(match), **settings)


@gomoku.command()
@_action
def dispute(match: str, **settings: Any) -> None:
    """Ask for a ruling on a match whose result is not agreed."""
    _send(lambda client: client.dispute(match), **settings)


gomoku.add_command(bot)
gomoku.add_command(spar)
