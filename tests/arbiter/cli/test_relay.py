import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from arbiter.relay.pool import RelayPool
from engine.profiles import PROFILE, name_in
from tests.support.cli import arbiter
from tests.support.matches import key


@contextmanager
def relay_process(*arguments):
    command = [sys.executable, "-m", "arbiter", "relay", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[1]
        finally:
            process.terminate()
    assert process.returncode == 0


async def test_the_relay_keeps_its_database_across_a_restart(tmp_path):
    with relay_process("--database", tmp_path / "relay") as url:
        async with RelayPool([url]) as pool:
            await pool.publish_or_raise(key("ann").sign(PROFILE, [], '{"name":"Ann"}', int(time.time())))
    with relay_process("--database", tmp_path / "relay") as url:
        async with RelayPool([url]) as pool:
            assert name_in((await pool.read([{"kinds": [PROFILE]}])).events) == "Ann"


def test_the_relay_explains_a_taken_port_and_an_unusable_folder(tmp_path):
    (file := tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = arbiter("relay", "--port", taken.getsockname()[1])
    assert result.exit_code == 2 and "--port" in result.stderr
    result = arbiter("relay", "--port", 0, "--database", file / "below a file")
    assert result.exit_code == 2 and "cannot open" in result.stderr
