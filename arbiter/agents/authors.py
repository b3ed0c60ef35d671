"""Loading and calling an author's functions, which may raise, hang or exit."""

import asyncio
import inspect
import runpy
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from copy import deepcopy
from pathlib import Path
from typing import Any

from arbiter.errors import ArbiterError


class NoAnswer(ArbiterError):
    """An author's function gave nothing that can be used."""


def load_file(path: Path) -> dict[str, Any]:
    """The names that a Python file defines. As a script can, it may import the files beside it."""
    sys.path.append(str(path.resolve().parent))
    try:
        return runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise ArbiterError(f"cannot load {path} ({type(error).__name__}: {error})") from error


async def ask(function: Callable[[Any], object], argument: object, timeout_s: float, name: str) -> object:
    """The answer of a plain or async function to a copy of `argument`. Errors call the function `name`."""
    limit = asyncio.timeout(timeout_s)
    try:
        async with limit:
            answer = await _in_own_thread(function, deepcopy(argument), name)
            return await answer if inspect.isawaitable(answer) else answer
    except NoAnswer:
        raise
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        raise NoAnswer(f"`{name}` awaited something that was cancelled") from None
    except (Exception, SystemExit) as error:
        if limit.expired():
            raise NoAnswer(f"`{name}` gave no answer in {timeout_s:g} s") from None
        raise NoAnswer(f"`{name}` raised {type(error).__name__}: {error}") from error


async def _in_own_thread(function: Callable[[Any], object], argument: object, name: str) -> object:
    """Not in asyncio's pool, where calls that hang would use up the threads and keep us from exiting."""
    answer: Future[object] = Future()

    def call() -> None:
        if answer.set_running_or_notify_cancel():
            try:
                answer.set_result(function(argument))
            except StopIteration:  # From `next` on an empty iterator. No future can carry it.
                answer.set_exception(NoAnswer(f"`{name}` raised StopIteration"))
            except (Exception, SystemExit) as error:
                answer.set_exception(error)

    threading.Thread(target=call, name=name, daemon=True).start()
    return await asyncio.wrap_future(answer)
