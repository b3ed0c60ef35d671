"""Loading and calling an author's functions, which may raise, hang or exit."""

import asyncio
import inspect
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from copy import deepcopy
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from arbiter.errors import ArbiterError


class NoAnswer(ArbiterError):
    """An author's function gave nothing that can be used."""


def load_file(path: Path) -> dict[str, Any]:
    """The names that a Python file defines. As a script can, it may import the files beside it."""
    sys.path.append(str(path.resolve().parent))
    # pickle, and so multiprocessing, finds a function or a class through its module.
    module = ModuleType(_module_name(path))
    module.__file__, sys.modules[module.__name__] = str(path), module
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        problem = f"cannot load {path} ({type(error).__name__}: {error})"
        hidden = getattr(error, "name", None)
        if isinstance(error, ImportError) and hidden in sys.modules and path.with_stem(hidden).is_file():
            problem += f"; rename {hidden}.py, as another module has that name"
        raise ArbiterError(problem) from error
    return vars(module)


def _module_name(path: Path) -> str:
    """The file's own, unless that would hide another module."""
    spec = find_spec(path.stem) if path.stem.isidentifier() and path.stem not in sys.modules else None
    return path.stem if spec and spec.origin == str(path.resolve()) else f"agent_{len(sys.modules)}"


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
