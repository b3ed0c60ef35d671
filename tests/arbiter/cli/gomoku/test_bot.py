"""`arbiter gomoku bot`, as a user runs it."""

import signal
import time

import pytest

from arbiter.cli.gomoku.bot import _local_arbiter
from tests.support.engines import FakeEngine
from tests.support.matches import Match, key
from tests.support.waiting import eventually

ME = key("me")


@pytest.fixture
def bot(start, relay, tmp_path):
    """Starts it, with an invitation and its first move waiting."""
    ME.save(tmp_path / "me.json")
    relay.add(*Match(["h8"], start=time.time() - 30, accepted=False, invite=ME.pubkey).events)
    return lambda *arguments: start(
        "bot", "--sk-file", "me.json", "--relay", relay.url, "--pace", 0, *arguments
    )


@pytest.mark.parametrize(
    ("start_line", "reason"),
    [("sys.exit(3)", "exit status 3"), ('print("ERROR only 20 by 20")', "only 20 by 20")],
)
async def test_an_engine_that_cannot_start_ends_the_bot_before_it_accepts(
    bot, relay, tmp_path, start_line, reason
):
    process = await bot("--player", f"engine:{FakeEngine(tmp_path, start=start_line).command}")
    errors = (await process.communicate())[1].decode()
    assert (process.returncode, relay.published, len(errors.splitlines())) == (2, [], 1) and reason in errors


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
async def test_a_thinking_engine_ends_with_the_bot_even_behind_a_script(bot, tmp_path, number):
    engine = FakeEngine(tmp_path, "time.sleep(100)")
    (tmp_path / "run.sh").write_text(f"{engine.command}\nexit\n")
    process = await bot("--engine", "sh run.sh")
    await eventually(lambda: "DONE" in engine.heard(), 60)
    assert not engine.has_ended()
    process.send_signal(number)
    await eventually(engine.has_ended)
    errors = (await process.communicate())[1].decode()
    assert process.returncode == (0 if number == signal.SIGHUP else -number) and "Traceback" not in errors


async def test_a_function_in_a_file_is_a_whole_agent(bot, relay, tmp_path):
    (tmp_path / "agent.py").write_text("def corner(match):\n    return 'o15'\n")
    await bot("--player", "agent.py:corner")
    await eventually(lambda: "o15" in [move.content for move in relay.of_kind(4422)], 60)


@pytest.mark.parametrize(
    "url", ["http://example.org", "http://127.0.0.1:1/admin?", "file:///", "http://[", None]
)
def test_a_notice_names_only_the_root_of_an_arbiter_on_this_machine(url):
    assert _local_arbiter(url) is None and _local_arbiter("http://127.0.0.1:8080")
