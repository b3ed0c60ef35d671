"""`arbiter gomoku bot`: the house player, with any player's moves, waiting for opponents or seeking them."""

import asyncio
import logging
import random
import signal
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
from click.core import ParameterSource

from arbiter.agents.gomoku import Client, GomocupEngine, HousePlayer
from arbiter.agents.gomoku.choosing import CHOOSE_TIMEOUT_S, Choose, NoMove
from arbiter.agents.gomoku.gomocup import THINK_S
from arbiter.agents.gomoku.house import MAX_MATCHES, OPEN_WAIT_S
from arbiter.agents.gomoku.notices import find_seekers
from arbiter.agents.gomoku.players import FORMS, EngineCommand, Player, parse_player
from arbiter.agents.gomoku.seeking import Patience, SeekingPlayer
from arbiter.agents.gomoku.standing import Arbiter, Standing
from arbiter.cli.options import Command, option, pace_option, relays_option, sk_file_option
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr.nip19 import npub, short_npub
from arbiter.relay import urls
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from arbiter.text import printable
from engine.evidence import DAY_S
from engine.gomoku.seekers import Offer
from engine.gomoku.verdict import Verdict

_RESIDENTS_WAIT_S = 8
_SCORE_WORDS = {1: "Won", 0.5: "Drew", 0: "Lost"}


def dispute_wait_option(command: Command) -> Command:
    help_text = "As given to `arbiter serve`. Loopback relays only."
    seconds = click.IntRange(0, DAY_S)
    return option("--dispute-wait", type=seconds, default=DAY_S, metavar="SECONDS", help=help_text)(command)


def as_player(_context: click.Context, _parameter: click.Parameter, text: str | None) -> Player | None:
    try:
        return None if text is None else parse_player(text)
    except ArbiterError as error:
        raise click.BadParameter(printable(str(error))) from None


def run_until_stopped(work: Callable[[], Coroutine[Any, Any, None]]) -> bool:
    """Tell whether the work came to its end, and was not cancelled by a signal."""

    async def main() -> bool:
        task = asyncio.create_task(work())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        return not task.cancelled()

    try:
        return asyncio.run(main())
    except NoMove as error:
        echo_trace(error.trace)
        raise


def echo_trace(trace: str | None) -> None:
    for line in (trace or "").splitlines():
        click.echo(printable(line), err=True)


@click.command()
@sk_file_option
@option("--player", metavar="PLAYER", callback=as_player, help=f"Who moves: {FORMS}.  [default: house:4]")
@option(
    "--seek", type=click.IntRange(1), metavar="N", help="Invite opponents, and exit after N rated matches."
)
@option("--arbiter", "arbiter_url", metavar="URL", help="With --seek, ask it for its bots and for your rank.")
@option("--max-matches", type=click.IntRange(1), default=MAX_MATCHES, help="How many to play at a time.")
@option(
    "--open-wait",
    type=click.IntRange(0),
    default=OPEN_WAIT_S,
    metavar="SECONDS",
    help="How long to leave an open challenge to others.",
)
@option("--engine", metavar="COMMAND", help="Short for --player engine:COMMAND.")
@option(
    "--engine-time",
    type=click.FloatRange(0, 3600),
    default=THINK_S,
    metavar="SECONDS",
    help="How long an engine may think about a move.",
)
@relays_option
@dispute_wait_option
@pace_option
def bot(
    sk_file: Path,
    player: Player | None,
    seek: int | None,
    arbiter_url: str | None,
    max_matches: int,
    open_wait: int,
    engine: str | None,
    engine_time: float,
    relays: list[str],
    dispute_wait: int,
    spacing_s: float,
) -> None:
    """Play whoever invites you, until Ctrl-C or SIGTERM. With --seek, find opponents too."""
    if player and engine is not None:
        raise click.UsageError("give --player or --engine, not both")
    key, arbiter = Key.load(sk_file), Arbiter(arbiter_url) if arbiter_url else None
    has_pace = click.get_current_context().get_parameter_source("spacing_s") != ParameterSource.DEFAULT
    try:
        choose = _choose_of(player if engine is None else EngineCommand(engine), engine_time)
    except NoMove as error:
        echo_trace(error.trace)
        raise
    engine_s = choose.load_s + choose.patience_s if isinstance(choose, GomocupEngine) else 0
    settings: dict[str, Any] = {
        "choose": choose,
        "choose_timeout_s": CHOOSE_TIMEOUT_S + engine_s,
        "max_matches": max_matches,
        "open_wait_s": open_wait,
    }

    async def play() -> None:
        nonlocal arbiter, spacing_s
        if seek and not (arbiter and has_pace) and (offer := await _local_residents_offer(relays)):
            spacing_s = spacing_s if has_pace or offer.pace is None else min(offer.pace, SPACING_S)
            arbiter = arbiter or _local_arbiter(offer.arbiter)
        async with Client(relays, key, spacing_s=spacing_s, dispute_wait_s=dispute_wait) as client:
            click.echo(f"Playing as {npub(client.pubkey)} on {', '.join(client.relays.urls)}")
            if seek:
                await _seek(client, seek, Patience.at_pace(spacing_s), arbiter, settings)
            else:
                await HousePlayer(client, **settings).run()

    is_quiet = seek is not None  # It prints each result, and hundreds of moves would bury them.
    logging.basicConfig(level=logging.WARNING if is_quiet else logging.INFO, format="%(asctime)s %(message)s")
    run_until_stopped(play)


def _choose_of(player: Player | None, engine_time: float) -> Choose | None:
    if isinstance(player, EngineCommand):
        return GomocupEngine(player.command, think_s=engine_time)
    return player.load(random.Random()) if player else None


async def _local_residents_offer(relays: list[str]) -> Offer | None:
    """Resident bots on this machine are the user's own, so we take their pace and their arbiter."""
    if not all(map(urls.is_loopback, relays)):
        return None
    async with RelayPool(relays) as pool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_RESIDENTS_WAIT_S):  # `serve` may have only just been started.
                while True:
                    with suppress(RelayError):
                        if seekers := await find_seekers(pool, time.time()):
                            return next((each.offer for each in seekers if each.offer.resident), None)
                    await asyncio.sleep(0.25)
    return None


def _local_arbiter(url: str | None) -> Arbiter | None:
    """Anyone can sign a notice, so it may not send us to another machine."""
    with suppress(ValueError, ArbiterError):
        if url and urls.is_loopback(url) and not urlsplit(url).path and "?" not in url and "#" not in url:
            return Arbiter(url)
    return None


async def _seek(
    client: Client, matches: int, patience: Patience, arbiter: Arbiter | None, settings: dict[str, Any]
) -> None:
    def say(verdict: Verdict, score: float) -> None:
        is_black = verdict.first == client.pubkey
        colour, opponent = ("Black", verdict.players[1]) if is_black else ("White", verdict.first)
        count = f"{len(player.scores)}/{matches}".rjust(2 * len(str(matches)) + 1)
        how = f"{_SCORE_WORDS[score]:4} as {colour} against {short_npub(opponent)}"
        click.echo(f"{count}  {how}  {verdict.id}")

    async def say_why_we_stay() -> None:
        await _echo_standing(player, arbiter, client.pubkey)
        click.echo("Staying, as an opponent has stalled and could come back. After a day, it loses on time.")

    player = SeekingPlayer(client, matches, patience, arbiter, say, **settings)
    try:
        await player.seek(say_why_we_stay)
    except asyncio.CancelledError:
        _echo_score(player)
        raise
    await _echo_standing(player, arbiter, client.pubkey)


async def _echo_standing(player: SeekingPlayer, arbiter: Arbiter | None, pubkey: str) -> None:
    _echo_score(player)
    if arbiter is None:
        click.echo("Rank   only an arbiter knows it: give --arbiter URL to see it, and your page")
        return
    try:
        click.echo(f"Rank   {_rank(await player.standing())}")
    except ArbiterError as error:
        click.echo(f"Rank   not known, as {printable(str(error))}")
    click.echo(f"Page   {arbiter.page_of(pubkey)}")


def _echo_score(player: SeekingPlayer) -> None:
    scores = player.scores
    for match_id in player.unfinished:
        click.echo(f"Not over: {match_id}. If the opponent moves, the bot must answer within a day.")
    won, drawn, lost = map(scores.count, _SCORE_WORDS)
    click.echo(f"Score  {sum(scores):g} of {len(scores)}: won {won}, drew {drawn}, lost {lost}")


def _rank(standing: Standing | None) -> str:
    if standing is None:
        return "none, as this arbiter has rated none of your matches"
    elo = f"{standing.rank} by Elo" if standing.rank else "provisional by Elo"
    if standing.proven_rank is None:
        return f"{elo} ({standing.rating}); a proven rank needs a win or a draw against a resident bot"
    return f"{standing.proven_rank} by proven rating ({standing.proven}), {elo} ({standing.rating})"
