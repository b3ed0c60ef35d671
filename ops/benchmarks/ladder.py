"""The ladder at 10,000 players and 100,000 games: rating, proving, a backdated game, and reading."""

import hashlib
import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace
from sqlalchemy import insert

from arbiter.text import progress
from engine import jsontext
from engine.games import GAMES
from engine.gomoku.verdict import Outcome, Verdict
from engine.ratings import elo
from ops.benchmarks.bench import percentile, report
from workers import ratings
from workers.ratings import feed, ladders
from workers.store import Store, open_store, schema, sqlite_url
from workers.store.database import in_batches
from workers.store.ratings import anchors

PLAYERS, MATCHES, ANCHORS = 10_000, 100_000, 4
_NOW = 1_800_000_000


class _TimedStore(Store):
    """Notes how long each transaction keeps other writers waiting."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.waits_ms: list[float] = []

    @contextmanager
    def _transaction(self, purpose: str, begin: list[str]) -> Iterator[None]:
        began = time.thread_time()
        with super()._transaction(purpose, begin):
            yield
        if purpose == "writing":
            self.waits_ms.append(1000 * (time.thread_time() - began))


class _League:
    """Players of normally spread strength. An anchor plays in a third of the games."""

    def __init__(self, store: Store) -> None:
        self._store, self._chance, self._count = store, random.Random(0), 0
        self.strengths = {_hash(f"player {n}"): round(self._chance.gauss(1500, 300)) for n in range(PLAYERS)}
        self.players = list(self.strengths)

    def play(self, ended_at: int) -> Verdict:
        black, white = self._chance.sample(self.players[ANCHORS:], 2)
        white = self._chance.choice(self.players[:ANCHORS]) if self._chance.random() < 1 / 3 else white
        has_won = self._chance.random() < elo.expected(self.strengths[black] - self.strengths[white])
        self._count += 1
        match_id = _hash(f"match {self._count}")
        outcome = Outcome("first" if has_won else "second", "five", 9, match_id)
        opened = Verdict(id=match_id, status="final", first=black, second=white, invited=white, opened_at=0)
        return replace(opened, moves=["h8"] * 9, ended_at=ended_at, outcome=outcome)

    def judge(self, verdicts: list[Verdict]) -> None:
        """Store them as judging would, without their events."""
        topics, games, rows = [], [], []
        with self._store.writing():
            first = self._store.count("verdicts", len(verdicts)) - len(verdicts) + 1
            for number, verdict in enumerate(verdicts, first):
                name = f"gomoku/{verdict.id}"
                topic = {"key": schema.key_of(name), "name": name, "events": 0, "shed_at": 0}
                topics.append({"number": number, "is_broadcast": False, **topic})
                games.append({"number": number, "version": 0})
                blank = {"status": "final", "judged_at": 0, "progress": "", "progress_at": 0}
                text = jsontext.dumps(verdict)
                rows.append({"game": number, "number": number, "json": text, "size": len(text), **blank})
            for table, values in (schema.topics, topics), (schema.games, games), (schema.verdicts, rows):
                self._store.write(insert(table), values)


def run() -> None:
    with TemporaryDirectory() as folder:
        url = sqlite_url(Path(folder, "arbiter.db"))
        open_store(url).close()
        with _TimedStore(url) as store:
            _measure(store)


def _measure(store: _TimedStore) -> None:
    print(f"Ladder: {PLAYERS:,} players and {MATCHES:,} games, in SQLite. Times are of the processor.")
    league = _League(store)
    with progress("Playing", MATCHES) as advance:
        for moments in in_batches(range(_NOW - MATCHES, _NOW), 5000):
            league.judge([league.play(moment) for moment in moments])
            advance(len(moments))
    store.waits_ms.clear()
    before = _bytes(store)
    took_s = _seconds(lambda: ratings.finish(store, _NOW))
    report("Rating them all", f"{took_s:.1f} s, and {(_bytes(store) - before) / MATCHES:.0f} bytes a game")

    def catch_up_with(ended_at: int) -> float:
        league.judge([league.play(ended_at)])
        return _seconds(lambda: ratings.finish(store, _NOW))

    report("One new game", f"{1000 * catch_up_with(_NOW):.1f} ms")
    report("A game backdated to before all the others", f"{catch_up_with(0):.1f} s")

    anchors.set_named(store, {pubkey: league.strengths[pubkey] for pubkey in league.players[:ANCHORS]})
    took_s = _seconds(lambda: ratings.finish(store, _NOW))
    rows = ladders.leaderboard(store, "gomoku", PLAYERS)
    proven = [(row.proven, league.strengths[row.pubkey]) for row in rows if row.proven]
    fit = statistics.correlation(*zip(*proven, strict=True))
    figures = (
        f"{took_s:.1f} s for {len(proven):,} players, whose true strength they follow with r = {fit:.2f}"
    )
    report("Proven ratings from nothing", figures, 5 / took_s, at_least=1)
    took_s = catch_up_with(_NOW)
    report("Proven ratings after one more game", f"{took_s:.1f} s", 5 / took_s, at_least=1)
    waits = store.waits_ms
    report(
        "A write transaction", f"median {statistics.median(waits):.0f} ms, 99% {percentile(waits, 99):.0f} ms"
    )

    last, anchor = rows[len(rows) // 2].pubkey, league.players[0]
    reads: dict[str, Callable[[], object]] = {
        "50 rows by Elo": lambda: ladders.part(store, "gomoku", 50, None),
        "50 rows by proven rating": lambda: ladders.part(store, "gomoku", 50, None, "proven"),
        "a middling player's ranks": lambda: ladders.ratings(store, "gomoku", [last]),
        "what proves its rating": lambda: ladders.proofs(store, "gomoku", last),
        "50 games of an anchor": lambda: ladders.history(store, "gomoku", anchor, 50),
        "50 items of the feed": lambda: feed.page(store, 50),
        "the latest 10": lambda: feed.latest(store, 10, feed.TYPES, GAMES, None),
    }
    times = {what: min(_seconds(read) for _ in range(5)) for what, read in reads.items()}
    report("Reading", "; ".join(f"{what} {1000 * took_s:.1f} ms" for what, took_s in times.items()))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _bytes(store: Store) -> int:
    sizes = store.file_sizes()
    assert sizes, "the store is a file"
    return sizes[0]


def _seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began
