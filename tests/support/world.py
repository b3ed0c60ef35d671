"""The real watcher, jobs and publisher in one process, on a clock that skips all waiting.

The database is real, and so by default are the websockets. Only Redis is left out: a task here takes the
games whose time has come, calls the job, and passes on the messages.
"""

import asyncio
import functools
import json
import selectors
from contextlib import suppress

from arbiter.publisher.publisher import Publisher
from arbiter.relay.socket import dial_websocket
from arbiter.settings import Settings
from arbiter.watcher.watcher import Watcher
from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.relay import FaultyRelay
from workers import jobs
from workers.bus import ReadRequest
from workers.store import Store, StoreLost, coverage, judging, room, verdicts

EPOCH = 1_800_000_000
_TICK_S = 0.5


class _SkippingSelector(selectors.DefaultSelector):
    """Moves the clock on instead of sleeping, once no socket has anything to say."""

    now = 0.0

    def select(self, timeout=None):
        has_sockets = len(self.get_map()) > 1  # The loop has one of its own.
        ready = super().select(0.0002 if has_sockets and timeout else 0)
        if not ready:
            self.now += timeout or 0
        return ready


class _SkippingLoop(asyncio.SelectorEventLoop):
    clock_error_s = 0

    def __init__(self):
        super().__init__(_SkippingSelector())

    def time(self):
        return self._selector.now

    def run_in_executor(self, executor, function, *arguments):
        done = self.create_future()

        def finish():
            if done.cancelled():
                return
            try:
                done.set_result(function(*arguments))
            except Exception as error:
                done.set_exception(error)

        self.call_later(0.001, finish)
        return done


def run(main):
    with asyncio.Runner(loop_factory=_SkippingLoop) as runner:
        return runner.run(main)


def now():
    loop = asyncio.get_running_loop()
    return EPOCH + loop.time() + getattr(loop, "clock_error_s", 0)


def step_clock(by_s):
    """Set the time of day. Waits are not affected."""
    asyncio.get_running_loop().clock_error_s += by_s


class _ProcessStore(Store):
    """One process's connection. Once it is killed it writes nothing more, even from `finally`."""

    killed = False

    def connection(self):
        if self.killed:
            raise StoreLost("killed")
        return super().connection()


class World:
    def __init__(self, store, relays=1, dial=dial_websocket, **settings):
        self.store, self.dial = store, dial
        self.relays = [FaultyRelay(now) for _ in range(relays)] if isinstance(relays, int) else relays
        self.relay = self.relays[0]
        self.key = key("arbiter")
        self.settings = {"prepared_bits": 12, **settings}  # The clock skips no mining.
        self.loses_job = lambda: False
        self.tick_s = _TICK_S
        """How long a due game or a message between processes may wait."""
        self.watcher_key = None
        self._running = {}
        self._pump = None
        self._read_requests, self._wake_ups = [], []

    async def __aenter__(self):
        for relay in self.relays:
            if relay.url is None:
                await relay.listen()
        self.store.claim_for(self.key.pubkey)
        self._pump = asyncio.create_task(self._keep_pumping())
        return self

    async def __aexit__(self, *_):
        self._check()
        self._pump.cancel()
        await self.kill(*self._running)
        for relay in self.relays:
            await relay.stop()

    def start(self, *roles):
        settings = Settings(relays=[relay.url for relay in self.relays], **self.settings)
        for role in roles or ("watcher", "publisher"):
            store = _ProcessStore(self.store.url)
            if role == "watcher":
                judging.set_policy(self.store, settings.policy, now())
                room.set_max_bytes(self.store, settings.max_store_bytes)
                process = Watcher(
                    store,
                    settings,
                    self._judge_at_once,
                    self._wake_ups.append,
                    now,
                    self.dial,
                    self.watcher_key,
                )
            else:
                process = Publisher(store, settings, self.key, self._read_requests.append, now, self.dial)
            self._running[role] = process, store, asyncio.create_task(process.run())

    async def start_and_catch_up(self):
        self.start()
        await asyncio.sleep(0)
        await self.until(lambda: all(state.is_caught_up(now()) for state in self.states()))

    async def kill(self, *roles):
        for role in roles or list(self._running):
            _, store, task = self._running.pop(role)
            store.killed = True
            task.cancel()
            with suppress(asyncio.CancelledError, ExceptionGroup, StoreLost):
                await task
            store.close()

    async def lose_watcher_lock(self, overlap_s):
        """Another watcher takes over, while the first carries on for a moment."""
        former = self._running.pop("watcher")
        self.start("watcher")
        await asyncio.sleep(overlap_s)
        self._running["former"] = former
        await self.kill("former")

    async def until(self, check, timeout_s=600):
        deadline = now() + timeout_s
        while not (value := check()):
            self._check()
            assert now() < deadline, f"still false after {timeout_s} s"
            await asyncio.sleep(_TICK_S)
        return value

    async def idle(self, seconds):
        """Let a long time pass cheaply, with the publisher stopped and the jobs seldom run."""
        await self.kill("publisher")
        self.tick_s = 10
        await asyncio.sleep(seconds - self.tick_s)
        self.tick_s = _TICK_S
        self.start("publisher")
        await asyncio.sleep(10)

    def process(self, role):
        return self._running[role][0]

    def states(self):
        return list(coverage.states(self.store).values())

    def verdict(self, match):
        stored = verdicts.get(self.store, match_ref(match.id))
        return json.loads(stored.json) | {"waiting_for": stored.waiting_for} if stored else {}

    def rulings(self, match=None):
        """Ours that reached any relay, taken or not: each once, oldest first."""
        sent = sorted((row for relay in self.relays for row in relay.published), key=lambda row: row[0])
        ours = {event.id: event for _, event in sent if event.kind == RULING}
        return [event for event in ours.values() if match is None or event.tag("g") == match.id]

    async def ruling_on(self, match, timeout_s=600):
        """The content of our one ruling, once it has settled the match."""
        await self.until(lambda: self.verdict(match).get("ruling"), timeout_s)
        (ruling,) = self.rulings(match)
        assert self.verdict(match)["ruling"] == ruling.id
        return json.loads(ruling.content)

    def _check(self):
        for task in [self._pump, *(task for _, _, task in self._running.values())]:
            if task.done():
                task.result()

    def _judge_at_once(self, game_refs, at):
        self._wake_ups += game_refs[-1:]
        self._judge(judging.light_games(self.store, game_refs))

    def _judge(self, games):
        if not self.loses_job():
            news = jobs.judge_games(self.store, games, now)
            self._wake_ups += news.due
            self._read_requests += [ReadRequest(topic, now(), urgent=False) for topic in news.to_read]

    async def _keep_pumping(self):
        while True:
            while games := judging.take_due_games(self.store, now(), 50):
                self._judge(games)
            while self._read_requests and "watcher" in self._running:
                self.process("watcher").request_read(self._read_requests.pop(0))
            while self._wake_ups and "publisher" in self._running:
                self.process("publisher").wake(self._wake_ups.pop(0))
            await asyncio.sleep(self.tick_s)


def old_match(moves=BLACK_WINS, days=2, **how):
    return Match(moves, start=now() - days * DAY_S, **how)


def disputed_match(moves=BLACK_WINS, **how):
    match = old_match(moves, **how)
    match.dispute(at=now())
    return match


def on_skipping_clock(test):
    """Run an async test on the skipping clock."""

    @functools.wraps(test)
    def run_test(*arguments, **fixtures):
        run(test(*arguments, **fixtures))

    return run_test
