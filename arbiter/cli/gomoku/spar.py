"""`arbiter gomoku spar`: which of two players is stronger, and how each loses."""

import os
import re
import secrets
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import click
import msgspec

from arbiter.agents.gomoku.players import Player
from arbiter.agents.gomoku.spar.games import Game, Side, Sparring
from arbiter.agents.gomoku.spar.scoring import SPRT_BOUND, Sprt, Tally
from arbiter.cli.gomoku.bot import as_player, run_until_stopped
from arbiter.cli.options import json_option, option
from arbiter.cli.paths import PATH
from arbiter.errors import ArbiterError
from arbiter.text import printable, progress
from engine import jsontext
from engine.gomoku.saved import SavedGame, psq, sgf
from engine.gomoku.wording import diagram

_GAMES, _SPRT_GAMES, _MAX_GAMES = 200, 20_000, 1_000_000
_INTERRUPTED = 130
_SHOWN_IN_FULL = 3
_ENDINGS = {
    "missed-block": "left a four unblocked",
    "outplayed": "could not stop a five",
    "crash": "crashed",
    "illegal-move": "made an illegal move",
    "overrun": "ran out of time",
}


@click.command()
@click.argument("a", callback=as_player)
@click.argument("b", callback=as_player)
@option(
    "--games",
    type=click.IntRange(1, _MAX_GAMES),
    help=f"How many to play.  [default: {_GAMES}, or up to {_SPRT_GAMES:,} with --sprt]",
)
@option("--seed", type=int, help="For the openings, and the players' chance.  [default: a new one]")
@option(
    "--sprt",
    type=(click.IntRange(-1000, 1000),) * 2,
    metavar="ELO0 ELO1",
    help="Stop once the games show which of these two leads A has, such as 0 50.",
)
@option(
    "--move-time",
    "--engine-time",
    "move_s",
    type=float,
    default=5,
    metavar="SECONDS",
    help="The limit for a move of a function or an engine.",
)
@option("--jobs", type=click.IntRange(1, 256), help="Games at a time.  [default: one for each core]")
@option("--out", type=PATH, metavar="DIR", help="Save each game here, as SGF and as .psq.")
@json_option
def spar(
    a: Player,
    b: Player,
    games: int | None,
    seed: int | None,
    sprt: tuple[int, int] | None,
    move_s: float,
    jobs: int | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Play A against B on this machine, with no relay or keys.

    A player is house:LEVEL (1 to 5), FILE.py:FUNCTION or engine:COMMAND. Each opening is played with both
    colours. Ctrl-C prints the score so far.
    """
    if sprt and sprt[0] >= sprt[1]:
        raise click.BadParameter("ELO0 must be less than ELO1", param_hint="--sprt")
    if not 0 < move_s <= 3600:
        raise click.BadParameter("it must be over 0 and at most 3600 seconds", param_hint="--move-time")
    games = games or (_SPRT_GAMES if sprt else _GAMES)
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    sparring = Sparring(a, b, games, seed, move_s, tables=jobs or cores)
    report = _Report(sparring, Tally(Sprt(*sprt) if sprt else None), as_json)
    folder = _Folder(out) if out else None

    with progress("Sparring", games) as advance:

        def take(game: Game) -> bool:
            report.add(game, folder.save(game, report.names) if folder else None)
            advance(1)
            return report.tally.accepted is None

        has_finished = run_until_stopped(lambda: sparring.play(take))
    click.echo(report.as_json(has_finished) if as_json else report.as_text(has_finished))
    sys.exit(0 if has_finished else _INTERRUPTED)


class _Folder:
    """Files are numbered on from those of earlier runs, so none is replaced."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.mkdir(parents=True, exist_ok=True)
            found = (re.fullmatch(r"game-(\d+)\.(?:sgf|psq)", each.name) for each in path.iterdir())
            self._last = max((int(each[1]) for each in found if each), default=0)
        except OSError as error:
            raise self._cannot_save(error) from None

    def save(self, game: Game, names: dict[Side, str]) -> Path:
        path = self._path / f"game-{self._last + game.number:04}.sgf"
        black, white = names[game.black], names["B" if game.black == "A" else "A"]
        reason = "timeout" if game.reason == "overrun" else "forfeit" if game.error else game.reason
        comment = f"The first {game.opening} moves were given. {printable(game.error or '')}".strip()
        saved = SavedGame(game.moves, black, white, game.result, reason, path.stem, comment=comment)
        try:
            path.write_text(sgf.write(saved), encoding="utf-8")
            path.with_suffix(".psq").write_text(psq.write(saved), encoding="utf-8")
        except OSError as error:
            raise self._cannot_save(error) from None
        return path

    def _cannot_save(self, error: OSError) -> ArbiterError:
        return ArbiterError(f"cannot save games in {self._path} ({error.strerror}): choose another --out")


@dataclass
class _Report:
    sparring: Sparring
    tally: Tally
    is_json: bool
    losses: dict[Side, Counter[str]] = field(default_factory=lambda: {"A": Counter(), "B": Counter()})
    examples: dict[tuple[Side, str], str] = field(default_factory=dict)
    """The first game of each kind of loss."""
    traces: set[str | None] = field(default_factory=set)
    """Those that have been shown."""

    @property
    def names(self) -> dict[Side, str]:
        return {"A": printable(str(self.sparring.a)), "B": printable(str(self.sparring.b))}

    def add(self, game: Game, path: Path | None) -> None:
        self.tally.add(game.number, game.score)
        loser, ending = game.loser, game.lost_by
        if self.is_json:
            more = {"loser": loser, "lost_by": ending, "file": path and str(path)}
            click.echo(jsontext.dumps(msgspec.structs.asdict(game) | more))
        if loser and ending:
            self.losses[loser][ending] += 1
            self.examples.setdefault((loser, ending), str(path or f"game {game.number}"))
            if game.error and not self.is_json:
                self._echo_failure(game, loser, in_full=self.losses[loser][ending] <= _SHOWN_IN_FULL)

    def _echo_failure(self, game: Game, loser: Side, in_full: bool) -> None:
        colour = "Black (X)" if loser == game.black else "White (O)"
        ply = len(game.moves) + 1
        lines = [
            f"Game {game.number}: {self.names[loser]} lost as {colour} at ply {ply}: {game.error}",
            f"  Moves: {' '.join(game.moves)}",
        ]
        if in_full or game.traceback not in self.traces:
            lines += [*diagram(game.moves), *(game.traceback or "").splitlines(), ""]
        self.traces.add(game.traceback)
        # Through sys.stderr as it is now, which the progress bar replaces so that it stays below.
        print(*map(printable, lines), sep="\n", file=sys.stderr)

    def as_json(self, has_finished: bool) -> str:
        tally, elo = self.tally, self.tally.pairs().elo()
        summary = {
            "a": self.names["A"],
            "b": self.names["B"],
            "seed": self.sparring.seed,
            "games": tally.scores.total(),
            "wins": tally.scores[1],
            "losses": tally.scores[0],
            "draws": tally.scores[0.5],
            "elo": elo.estimate,
            "elo_low": elo.low,
            "elo_high": elo.high,
            "lost_by": {side: dict(counts) for side, counts in self.losses.items()},
            "sprt": tally.sprt
            and {**tally.sprt._asdict(), "llr": tally.evidence, "accepted": tally.accepted},
            "interrupted": not has_finished,
        }
        return jsontext.dumps(summary)

    def as_text(self, has_finished: bool) -> str:
        scores = self.tally.scores
        games = scores.total()
        lines = [f"{side}      {name}" for side, name in self.names.items()]
        lines.append(f"Games  {games}, seed {self.sparring.seed}{'' if has_finished else ', interrupted'}")
        if games:
            share = (scores[1] + scores[0.5] / 2) / games
            lines.append(f"Score  {share:.1%} for A: won {scores[1]}, drew {scores[0.5]}, lost {scores[0]}")
            lines.append(f"Elo    {self._elo(share)}")
        if self.tally.sprt:
            lines.append(f"SPRT   {self._sprt(self.tally.sprt)}")
        for side, counts in self.losses.items():
            for ending, count in counts.most_common():
                example = printable(self.examples[side, ending])
                lines.append(f"{side} {_ENDINGS[ending]} in {count} of its losses, such as {example}.")
        return "\n".join(lines)

    def _elo(self, share: float) -> str:
        estimate, low, high = self.tally.pairs().elo()
        if low is not None and low > 0:
            finding = "A is stronger"
        elif high is not None and high < 0:
            finding = "B is stronger"
        else:
            finding = "these games do not show which is stronger"
        interval = f"{_signed(low, False)} to {_signed(high, True)}"
        return f"{_signed(estimate, share > 0.5)} (95%: {interval}), so {finding}"

    def _sprt(self, sprt: Sprt) -> str:
        finding = {
            "elo0": f"A's lead is {sprt.elo0:+} or less, rather than {sprt.elo1:+}",
            "elo1": f"A's lead is {sprt.elo1:+} or more, rather than {sprt.elo0:+}",
            None: f"undecided between {sprt.elo0:+} and {sprt.elo1:+}",
        }[self.tally.accepted]
        return f"{finding} (LLR {self.tally.evidence:+.2f}, stops at ±{SPRT_BOUND:.2f})"


def _signed(elo: float | None, is_upper: bool) -> str:
    return f"{elo:+.0f}" if elo is not None else "+inf" if is_upper else "-inf"
