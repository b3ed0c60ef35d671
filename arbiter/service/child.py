"""One of the service's processes: forking it, starting it again when it dies, and stopping it.

Each leads a process group, so that Ctrl-C reaches only the supervisor, which stops them in order. Its
standard input is a pipe from the supervisor, and it stops when that closes. The kernel closes it even after a
kill -9, so no child outlives the supervisor.
"""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from arbiter.retry import Restarts, backoff_s
from arbiter.service import logs

log = logging.getLogger(__name__)

POLL_S = 0.02
_RESTARTS = Restarts(first_wait_s=0.1, longest_wait_s=5, steady_after_s=5)
_PATIENCE_S = 3
"""How long a child may take to stop."""


class Child:
    def __init__(
        self, role: str, run: Callable[[], None], log_format: str, descriptors: Collection[int] = ()
    ) -> None:
        """It inherits no open file but `descriptors`, and standard output and error."""
        self.role, self._run, self._log_format, self._descriptors = role, run, log_format, descriptors
        self._pid: int | None = None
        self._lifeline: int | None = None
        self._failures = 0
        self._start_at = 0.0

    def keep_alive(self) -> None:
        now = time.monotonic()
        if (status := self.reap()) is not None:
            log.warning("a process ended; starting it again", extra={"child": self.role, "status": status})
            self._back_off(now)
        if self._pid is None and now >= self._start_at:
            try:
                self.start()
            except OSError as error:  # The machine is short of memory or processes. The others carry on.
                log.warning("cannot start a process", extra={"child": self.role, "reason": error.strerror})
                self._back_off(now)

    def _back_off(self, now: float) -> None:
        self._failures = 1 if now - self._start_at > _RESTARTS.steady_after_s else self._failures + 1
        self._start_at = now + backoff_s(self._failures, _RESTARTS.first_wait_s, _RESTARTS.longest_wait_s)

    def start(self) -> None:
        """Call it only with no other thread, and no connection to the database."""
        gc.freeze()  # A collection writes to every object that it visits, which would unshare its page.
        self.hang_up()  # A fork that failed has left its pipe.
        standard_input, self._lifeline = os.pipe()
        try:
            self._start_at, self._pid = time.monotonic(), os.fork()
            if self._pid == 0:
                self._live(standard_input)
        finally:
            os.close(standard_input)

    def reap(self, *, by_force: bool = False) -> int | None:
        """Its exit status, if it has ended since we last asked. Whatever it started is ended too."""
        if self._pid is None:
            return None
        if by_force:
            os.kill(self._pid, signal.SIGKILL)
        pid, status = os.waitpid(self._pid, 0 if by_force else os.WNOHANG)
        if not pid:
            return None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        self._pid = None
        self.hang_up()
        return os.waitstatus_to_exitcode(status)

    def hang_up(self) -> None:
        if self._lifeline is not None:
            os.close(self._lifeline)
        self._lifeline = None

    def wait(self, until: float) -> None:
        while self._pid and self.reap(by_force=time.monotonic() > until) is None:
            time.sleep(POLL_S)

    def _live(self, standard_input: int) -> NoReturn:
        """It never returns, as the calls below it would clean up what is the supervisor's."""
        try:
            os.setpgid(0, 0)  # Not a session, since Linux can weigh priorities only within one.
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # Under `stty tostop`, logging would suspend it.
            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, signal.SIG_DFL)
            os.dup2(standard_input, 0)
            inherited = {int(path.name) for path in Path("/dev/fd").iterdir()}
            for descriptor in inherited - {0, 1, 2, *self._descriptors}:
                with suppress(OSError):  # The listing's own is closed already.
                    os.close(descriptor)
            with suppress(OSError):  # The name that `top` shows, on Linux.
                Path("/proc/self/comm").write_text(self.role)
            logs.configure(self.role, self._log_format)
            threading.Thread(target=_stop_with_supervisor, daemon=True).start()
            self._run()
        except Exception:
            log.exception("the process failed")
        finally:
            os._exit(1)


def reserve_standard_descriptors() -> None:
    """If one is closed, a socket would get its number, and a child would replace or inherit that socket."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _stop_with_supervisor() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_PATIENCE_S)
    os._exit(1)


def stop(children: Sequence[Child]) -> None:
    until = time.monotonic() + _PATIENCE_S + 1
    for child in children:
        child.hang_up()
    for child in children:
        child.wait(until)
