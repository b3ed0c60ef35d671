"""How early a review finds the forced win in real games, and the processor time that it takes."""

import json
import time
from pathlib import Path
from statistics import mean, median

from arbiter.text import progress
from engine import jsontext
from engine.gomoku.review.reviewer import proof_size, review
from engine.gomoku.saved import result_on_board


def run(path: Path | None) -> None:
    if path is None:
        print("Review: skipped. Made-up games would say nothing, so give real ones with --games.")
        return
    games = [json.loads(line)["moves"] for line in path.read_text().splitlines() if line.strip()]
    won = [moves for moves in games if result_on_board(moves) in ("first", "second")]
    review("", won[0], None)  # Loads the compiled search.
    print(f"Review: {len(won):,} of {len(games):,} games end in five. Times are of one core.")
    _measure("Fours (VCF)", won, threes=False)
    _measure("Threes and fours (VCT)", won, threes=True)


def _measure(label: str, games: list[list[str]], threes: bool) -> None:
    times_ms, leads, unbroken, sizes, lengths = [], [], [], [], []
    with progress(label, len(games)) as advance:
        for moves in games:
            started = time.thread_time()
            found = review("", moves, result_on_board(moves), threes=threes)
            times_ms.append(1000 * (time.thread_time() - started))
            assert found.forced_win, "the five itself is a forced win"
            leads.append(len(moves) - found.forced_win.ply)
            allowed = [moment.ply + 1 for moment in found.moments if moment.type == "allowed-win"]
            winners = [ply for ply in allowed if ply % 2 == len(moves) % 2]
            unbroken.append(len(moves) - max(winners, default=found.forced_win.ply))
            sizes.append(proof_size(found.forced_win.proof))
            lengths.append(len(jsontext.dumps(found)))
            advance(1)
    print(f"  {label}, {len(games):,} games")
    for name, values in (
        ("ms a game", times_ms),
        ("plies from the forced win to the last", leads),
        ("the same, from the win that was never let go", unbroken),
        ("moves in its proof", sizes),
        ("bytes of JSON", lengths),
    ):
        print(f"    {name}: median {median(values):,.1f}, mean {mean(values):,.1f}, most {max(values):,.0f}")
