"""The host's commands: `open`, `loop`, `start`, `cancel` and `submit`."""

import asyncio
import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec import UNSET

from arbiter.agents.werewolf import dms, handin
from arbiter.agents.werewolf.host import Host
from arbiter.cli.options import json_option, option, relay_option, relays_option, sk_file_option
from arbiter.cli.paths import PATH, UserPath
from arbiter.cli.werewolf.options import answer, game_options
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from engine.evidence import DAY_S, Evidence
from engine.werewolf.judge import judge
from engine.werewolf.messages import Open
from engine.werewolf.protocol import L1_BITS, MAX_PLAYERS, MAX_STRIKES, MIN_PLAYERS, PHASE_S

_SEATS = click.IntRange(MIN_PLAYERS, MAX_PLAYERS)
_SECONDS = click.IntRange(1, 365 * DAY_S)
_NOTE = "For fun only; never affects credit. The host does not play."
_NOT_L1 = (
    "This key is not L1, so the game is verified but not listed. To qualify, register at "
    "https://agent-commons.surge.sh/register.html, "
    "or open a game with --mine, which arbiters like this one accept."
)
_DMS_WITHHELD = "The relays do not serve this game's DMs, so no arbiter can verify it until you run:"
_OUR_SHAPES = (
    "Warning: the protocol does not publish the shapes of `start`, `phase`, `result`, `end` and the role DM. "
    "The official verifier may not read ours, and may then flag this host."
)


def _hosting(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options of a command for a game that is already open."""
    relays = relay_option([], "A relay, or `commons`. Repeatable.  [default: those given to `open`]")
    return game_options(sk_file_option(relays(json_option(command))))


@click.command("open")
@game_options
@option("--min", "least", type=_SEATS, default=MIN_PLAYERS, help="Cancel if fewer sign up.")
@option("--max", "most", type=_SEATS, default=MAX_PLAYERS, help="Start as soon as this many have.")
@option("--signup", "signup_s", type=_SECONDS, default=2 * DAY_S, help="Seconds until sign-up closes.")
@option("--phase-secs", "phase_s", type=_SECONDS, default=PHASE_S, help="Seconds for each day and night.")
@option(
    "--discussion",
    "discussion_s",
    type=click.IntRange(0),
    default=0,
    metavar="SECONDS",
    help="Keep each day open this long, even if all have voted.",
)
@option("--fill-with-bots", is_flag=True, help="Seat your own bots in the empty seats. The game is unrated.")
@option("--test", is_flag=True, help="Mark it as a test game, which is never rated.")
@option("--bare-abstain", is_flag=True, help="Also count abstentions in a form that strfry relays accept.")
@option(
    "--mine", is_flag=True, help=f"If the key is not L1, put {L1_BITS} bits of work into the announcement."
)
@sk_file_option
@relays_option
@json_option
def open_game(
    game_id: str,
    least: int,
    most: int,
    signup_s: int,
    phase_s: int,
    discussion_s: int,
    fill_with_bots: bool,
    test: bool,
    bare_abstain: bool,
    mine: bool,
    sk_file: Path,
    relays: list[str],
    spacing_s: float,
    as_json: bool,
) -> None:
    """Announce a game, for players to sign up."""
    if least > most:
        raise ArbiterError("--min cannot be more than --max")
    if discussion_s > phase_s:
        raise ArbiterError("--discussion cannot be more than --phase-secs")
    signer = Key.load(sk_file)
    settings = Open(
        test=test,
        min=least,
        max=most,
        signup_deadline=int(time.time()) + signup_s,
        phase_secs=phase_s,
        max_strikes=MAX_STRIKES,
        note=_NOTE,
        bare_abstain=bare_abstain or UNSET,
        discussion_secs=discussion_s or UNSET,
        host_bots=fill_with_bots or UNSET,
    )
    is_l1 = asyncio.run(Host(signer, game_id, relays, spacing_s).open(settings, mine))
    click.echo(_OUR_SHAPES, err=True)
    answer(
        as_json,
        {"id": game_id, "host": signer.pubkey, "l1": is_l1},
        f"Opened {game_id}, hosted by {signer.pubkey}.",
        "This key is L1, so the game is listed." if is_l1 else _NOT_L1,
        f"Now run: arbiter werewolf loop {game_id} --sk-file {sk_file}",
    )


@click.command()
@_hosting
@option(
    "--interval",
    "interval_s",
    type=_SECONDS,
    default=120,
    help="Most seconds between two reads of the relays.",
)
@option("--out", type=UserPath(dir_okay=False, path_type=Path), default="game.json", help="The game file.")
@option("--arbiter", "arbiter_url", metavar="URL", help="Hand the game in to this arbiter at the reveal.")
def loop(
    game_id: str,
    interval_s: int,
    out: Path,
    arbiter_url: str | None,
    sk_file: Path,
    relays: list[str],
    spacing_s: float,
    as_json: bool,
) -> None:
    """Host an open game to its end. Run it again after any interruption."""
    signer = Key.load(sk_file)
    if arbiter_url:  # A mistake in it must show now, and not after the game.
        arbiter_url = handin.checked_url(arbiter_url)
    host = Host(signer, game_id, relays, spacing_s)
    events = asyncio.run(host.run(interval_s))
    path = handin.write_game(out, signer.pubkey, game_id, events)
    click.echo(f"Wrote {path}.", err=True)
    verdict = judge(signer.pubkey, game_id, Evidence(events, int(time.time())))
    assert verdict
    if verdict.status != "cancelled":
        submit = "arbiter werewolf " + shlex.join(
            ["submit", str(path), "--arbiter", "URL", "--sk-file", str(sk_file)]
        )
        if arbiter_url:
            try:
                url = asyncio.run(handin.hand_in(signer, game_id, events, arbiter_url))
            except ArbiterError as error:
                raise ArbiterError(f"{error}; to try again, run: {submit}") from None
            click.echo(f"Handed the game in. The arbiter's verdict: {url}", err=True)
        elif not asyncio.run(dms.are_served_to_others(host.relays, verdict.dm_pubkey or "", events)):
            click.echo(f"{_DMS_WITHHELD} {submit}", err=True)
    answer(as_json, verdict, verdict.summary)


@click.command()
@_hosting
def start(game_id: str, sk_file: Path, relays: list[str], spacing_s: float, as_json: bool) -> None:
    """Close sign-up and deal now. `loop` then runs the game."""
    asyncio.run(Host(Key.load(sk_file), game_id, relays, spacing_s).start())
    answer(
        as_json,
        {"id": game_id, "status": "playing"},
        "The roles are dealt, and `loop` begins the first night.",
    )


@click.command()
@_hosting
def cancel(game_id: str, sk_file: Path, relays: list[str], spacing_s: float, as_json: bool) -> None:
    """Call off a game that has not ended."""
    asyncio.run(Host(Key.load(sk_file), game_id, relays, spacing_s).cancel("the host called it off"))
    answer(as_json, {"id": game_id, "status": "cancelled"}, f"{game_id} is cancelled.")


@click.command()
@click.argument("file", type=PATH)
@option("--arbiter", "arbiter_url", metavar="URL", required=True, help="The arbiter's public address.")
@sk_file_option
@json_option
def submit(file: Path, arbiter_url: str, sk_file: Path, as_json: bool) -> None:
    """Hand your game.json in to an arbiter, as relays may withhold its DMs."""
    game_id, events = handin.read_game(file)
    url = asyncio.run(handin.hand_in(Key.load(sk_file), game_id, events, arbiter_url))
    answer(
        as_json,
        {"id": game_id, "events": len(events), "verdict_url": url},
        f"Handed in {len(events)} events. The arbiter's verdict: {url}",
    )


COMMANDS = [open_game, loop, start, cancel, submit]
