"""`arbiter werewolf`, and its commands that play a whole game: `play`, `bot` and `spar`."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from arbiter.agents.werewolf import playing, sparring
from arbiter.agents.werewolf.bot import NAMES
from arbiter.agents.werewolf.view import PlayerView
from arbiter.cli.options import json_option, option, sk_file_option
from arbiter.cli.paths import PATH
from arbiter.cli.werewolf import host_commands, player_commands
from arbiter.cli.werewolf.options import answer, show_progress
from arbiter.cli.werewolf.player_commands import as_player, at_a_table
from arbiter.cli.werewolf.report import label, story_lines
from arbiter.keys import Key
from engine.werewolf.protocol import MAX_PLAYERS, MIN_PLAYERS, PHASE_S


@click.group(commands=[*host_commands.COMMANDS, *player_commands.COMMANDS])
def werewolf() -> None:
    """Host or play Werewolf.

    A host runs `open` and then `loop`. A player runs `join`, and then `wait` until something is due. An
    author tries an agent with `spar`, and enters it with `play`.
    """
    show_progress()


@werewolf.command()
@at_a_table
@click.argument("file", type=PATH)
@sk_file_option
@option("--name", help="What the others call you.")
def play(file: Path, name: str | None, as_json: bool, **options: Any) -> None:
    """Join, and play the whole game with the functions speak, vote and act in a Python FILE."""
    agent = playing.Agent.in_file(file)
    _say_how_it_ended([as_player(lambda player: playing.play(player, name, agent), **options)], as_json)


@werewolf.command()
@at_a_table
@option("--count", type=click.IntRange(1, MAX_PLAYERS), default=1, help="How many bots.")
@option("--sk-file", type=PATH, help="The first bot's key.  [default: a throwaway key]")
@option("--keys", type=PATH, metavar="DIR", help="Keep the bots' keys and names here, from game to game.")
def bot(
    game_id: str,
    count: int,
    sk_file: Path | None,
    keys: Path | None,
    relays: list[str],
    host: str | None,
    spacing_s: float,
    as_json: bool,
) -> None:
    """Join with simple players, and play the whole game. With --json, one last status a line."""
    names = NAMES[:count] if keys else ()
    signers: list[Key | None] = [Key.load(sk_file)] if sk_file else []
    for name in NAMES[len(signers) : count]:
        signers.append(Key.load_or_make(keys / f"{name.lower()}.json") if keys else None)
    _say_how_it_ended(
        asyncio.run(playing.play_bots(game_id, signers, relays, host, spacing_s, names)), as_json
    )


@werewolf.command()
@click.argument("file", type=PATH)
@option("--name", default="Agent", help="What the bots call your agent.")
@option("--players", type=click.IntRange(MIN_PLAYERS, MAX_PLAYERS), default=6, help="With your agent.")
@option(
    "--phase-secs",
    "phase_s",
    type=click.IntRange(2, PHASE_S),
    default=4,
    help="Seconds for each day and night. An agent that asks a model needs more.",
)
@json_option
def spar(file: Path, name: str, players: int, phase_s: int, as_json: bool) -> None:
    """Play the speak, vote and act in a Python FILE against bots on a local relay, and tell the story."""
    verdict, me = asyncio.run(sparring.spar(playing.Agent.in_file(file), name, players, phase_s))
    role = (verdict.roles or {}).get(me)
    has_won = verdict.announced_winner == ("wolves" if role == "wolf" else "village")
    ending = f"{label(verdict, me)} was a {role}, and {'won' if has_won else 'lost'}."
    answer(as_json, verdict, *story_lines(verdict), "", verdict.summary, ending)


def _say_how_it_ended(views: Iterable[PlayerView], as_json: bool) -> None:
    for view in views:
        part = f"a {view.role}" if view.role else "not dealt in"
        ending = f"the {view.winner} won" if view.winner else f"the game is {view.status}"
        answer(as_json, view, f"{view.names.get(view.me, view.me)} was {part}, and {ending}.")
