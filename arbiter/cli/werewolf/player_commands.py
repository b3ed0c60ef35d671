"""The players' commands: `list`, `join`, `status`, `wait`, `say`, `vote` and `act`."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec import to_builtins

from arbiter.agents.werewolf import Client
from arbiter.agents.werewolf.player import Player, player_in, seat_words
from arbiter.agents.werewolf.view import Seat
from arbiter.agents.werewolf.waiting import wait_for_news
from arbiter.cli.options import hex_id, json_option, option, relays_option, sk_file_option
from arbiter.cli.werewolf.options import answer, game_options
from arbiter.cli.werewolf.status import item_lines, status_lines
from arbiter.keys import Key
from engine.events import Event
from engine.werewolf.verdict import Verdict

T = TypeVar("T")


def at_a_table(command: Callable[..., Any]) -> Callable[..., Any]:
    # Not `option`: ARBITER_HOST is the address that `arbiter serve` binds.
    host = click.option(
        "--host",
        envvar="ARBITER_GAME_HOST",
        metavar="KEY",
        callback=hex_id,
        help="Whose game, if several have this id.",
    )
    return game_options(host(relays_option(json_option(command))))


def as_player(
    do: Callable[[Player], Awaitable[T]],
    game_id: str,
    sk_file: Path,
    relays: list[str],
    host: str | None,
    spacing_s: float,
) -> T:
    async def run() -> T:
        async with player_in(game_id, Key.load(sk_file), relays, host, spacing_s) as player:
            return await do(player)

    return asyncio.run(run())


def _send(
    move: Callable[[Player, Seat, str], Awaitable[Event]], text: str, what: str, as_json: bool, **options: Any
) -> None:
    async def read_and_move(player: Player) -> Event:
        return await move(player, await player.read(), text)

    event = as_player(read_and_move, **options)
    answer(as_json, event, f"Sent your {what} as event {event.id}.")


@click.command("list")
@option("--limit", type=click.IntRange(1, 200), default=50, help="Show at most this many, newest first.")
@relays_option
@json_option
def list_games(limit: int, relays: list[str], as_json: bool) -> None:
    """Show the games that are open or being played. With --json, one verdict a line."""

    async def find() -> list[Verdict]:
        async with Client(relays) as client:
            return await client.games(limit=limit)

    found = asyncio.run(find())
    for game in found:
        marks = f"{', a test game' if game.test else ''}{'' if game.listed else ', host not L1'}"
        answer(as_json, game, f"{game.id} ({game.status}{marks}): {game.summary}", f"  host {game.host}")
    if not found:
        click.echo("No game is open or being played on these relays.", err=True)


@click.command()
@at_a_table
@sk_file_option
@option("--name", help="What the others call you.")
def join(name: str | None, as_json: bool, **options: Any) -> None:
    """Sign up for an open game, and learn whether you have a seat."""
    event, view = as_player(lambda player: player.join_and_look(name), **options)
    answer(as_json, to_builtins(event) | {"seat": view.seat}, seat_words(view))


@click.command()
@at_a_table
@sk_file_option
def status(as_json: bool, **options: Any) -> None:
    """Show your role, the game so far, and what is due from you."""
    seat = as_player(Player.read, **options)
    answer(as_json, seat.view, *status_lines(seat))


@click.command()
@at_a_table
@option(
    "--timeout", "timeout_s", type=click.FloatRange(0), metavar="SECONDS", help="Give up after this long."
)
@option("--speeches", is_flag=True, help="Also wake on new speeches, and give those since the last call.")
@sk_file_option
def wait(timeout_s: float | None, speeches: bool, as_json: bool, **options: Any) -> None:
    """Wait until a vote or a night action is due from you.

    The exit status is 1 if the time runs out, and 2 if the game is over or has started without you.
    """
    item = as_player(lambda player: wait_for_news(player, timeout_s, speeches), **options)
    if item is None:
        click.echo("Nothing is new." if speeches else "Nothing is due from you.", err=True)
        sys.exit(1)
    answer(as_json, item, *item_lines(item))


@click.command()
@at_a_table
@click.argument("text")
@sk_file_option
def say(text: str, **options: Any) -> None:
    """Speak to the village, by day."""
    _send(Player.say, text, "speech", **options)


@click.command()
@at_a_table
@click.argument("target")
@sk_file_option
def vote(target: str, **options: Any) -> None:
    """Vote by day. TARGET is a player's key, its first digits, a name, or `abstain`."""
    _send(Player.vote, target, "vote", **options)


@click.command()
@at_a_table
@click.argument("target")
@sk_file_option
def act(target: str, **options: Any) -> None:
    """Kill, see or protect by night, as your role has it. TARGET is as for `vote`."""
    _send(Player.act, target, "night action", **options)


COMMANDS = [list_games, join, status, wait, say, vote, act]
