"""Many seeds of the simulation in tests/simulation, shared among the cores."""

import logging
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import click

from arbiter.text import progress
from tests.simulation.scenario import simulate
from tests.support.redis_server import redis_server
from workers.store import Store, coverage

_SEEDS_A_TASK = 10


def _run(seeds: range, without_coverage: bool) -> tuple[int, dict[int, str]]:
    """The number of rulings, and what went wrong by seed."""
    logging.disable()
    if without_coverage:
        coverage.is_covered = lambda *_: True
    rulings, failures = 0, {}
    with redis_server() as url:
        store = Store(url)
        for seed in seeds:
            try:
                rulings += simulate(store, seed)
            except AssertionError as error:
                failures[seed] = str(error)
    return rulings, failures


@click.command()
@click.option("--seeds", default=1000, show_default=True, help="How many.")
@click.option("--first", default=0, show_default=True, help="The first seed.")
@click.option("--jobs", default=os.cpu_count(), help="Processes.  [default: one for each core]")
@click.option(
    "--without-coverage", is_flag=True, help="Remove the coverage check, to see the simulation fail."
)
def main(seeds: int, first: int, jobs: int, without_coverage: bool) -> None:
    """Drive the watcher, jobs and publisher through seeded faults on a controlled clock."""
    every_seed = range(first, first + seeds)
    parts = [every_seed[start : start + _SEEDS_A_TASK] for start in range(0, seeds, _SEEDS_A_TASK)]
    rulings = failed = 0
    with ProcessPoolExecutor(jobs) as pool, progress("Simulating", seeds) as advance:
        for part, (count, failures) in zip(
            parts, pool.map(_run, parts, [without_coverage] * len(parts)), strict=True
        ):
            rulings, failed = rulings + count, failed + len(failures)
            for seed, problem in failures.items():
                print(f"seed {seed}: {problem}", flush=True)
            advance(len(part))
    print(f"{seeds - failed} seeds passed with {rulings} rulings, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
