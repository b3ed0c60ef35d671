import asyncio
from collections.abc import Callable
from pathlib import Path

import click

from ops.benchmarks import (
    answers,
    inboxes,
    junk,
    ladder,
    levels,
    limits,
    lookups,
    race,
    race_beside,
    reviews,
    scale,
    throughput,
)

NAMES = (
    "race",
    "race-reviews",
    "race-residents",
    "ties",
    "backfill",
    "verify",
    "detector",
    "review",
    "levels",
    "mcp",
    "lookup",
    "inboxes",
    "scale",
    "ladder",
    "limits",
    "junk",
    "footprint",
)


async def _whole_race(laps: int) -> None:
    for part in race.run, race_beside.reviews, race_beside.residents:
        await part(laps)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option(
    "--laps",
    type=click.IntRange(2),
    default=100,
    show_default=True,
    help="Disputes in each part of `race` and `ties`. A lap takes about 9 s, and 7 s.",
)
@click.option(
    "--games",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For `verify` and `review`: JSON Lines with `black`, `white` and `moves`.  [default: made-up games]",
)
@click.option(
    "--against",
    default="571fb35",
    help="What `backfill`, `lookup`, `scale` and `footprint` run beside, or `none`.  [default: 1.1.0]",
)
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="For `backfill`.")
@click.option(
    "--matches",
    "sizes",
    type=click.IntRange(1000),
    multiple=True,
    default=[100_000],
    show_default=True,
    help="The store's size for `scale`. Repeatable.",
)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder in which `scale` keeps its stores.")
@click.option(
    "--junk-rate", type=click.FloatRange(0.1), default=2, show_default=True, help="MB a second, for `junk`."
)
def main(
    names: tuple[str, ...],
    against: str,
    runs: int,
    sizes: list[int],
    keep: Path | None,
    laps: int,
    games: Path | None,
    junk_rate: float,
) -> None:
    """Run the named benchmarks, or all. `race` includes the two `race-…`. Keep the machine otherwise idle."""
    benchmarks: dict[str, Callable[[], None]] = {
        "race": lambda: asyncio.run(_whole_race(laps)),
        "race-reviews": lambda: asyncio.run(race_beside.reviews(laps)),
        "race-residents": lambda: asyncio.run(race_beside.residents(laps)),
        "ties": lambda: asyncio.run(race.ties(laps)),
        "backfill": lambda: asyncio.run(throughput.backfill(against, runs)),
        "verify": lambda: throughput.verify(games),
        "detector": throughput.detector,
        "review": lambda: reviews.run(games),
        "mcp": lambda: asyncio.run(answers.run()),
        "levels": levels.run,
        "lookup": lambda: asyncio.run(lookups.run(against)),
        "inboxes": lambda: asyncio.run(inboxes.run()),
        "scale": lambda: asyncio.run(scale.run(against, sizes, keep)),
        "ladder": ladder.run,
        "junk": lambda: asyncio.run(junk.run(junk_rate)),
        "limits": lambda: asyncio.run(limits.run()),
        "footprint": lambda: asyncio.run(scale.footprint(against)),
    }
    for name in names or (name for name in NAMES if not name.startswith("race-")):
        benchmarks[name]()


if __name__ == "__main__":
    main(prog_name="ops/bench")
