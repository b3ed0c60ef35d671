"""Apache Kvrocks in place of Redis. With TEST_STORE=kvrocks, the tests, the soak and `scale` run on it."""

import os
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.waiting import free_port
from workers.store import server


def is_chosen():
    return os.environ.get("TEST_STORE") == "kvrocks"


class Kvrocks:
    def __init__(self, folder):
        self._folder, self._port = Path(folder) / "kvrocks", free_port()
        self._folder.mkdir(parents=True, exist_ok=True)
        self.url = f"redis://127.0.0.1:{self._port}"
        self.process = None

    def start(self):
        command = ["kvrocks", "--bind", "127.0.0.1", "--port", str(self._port), "--dir", self._folder]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while not server.is_up(self.url):
            assert self.process.poll() is None, "Kvrocks did not start"
            time.sleep(0.02)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


needs_redis = pytest.mark.skipif(is_chosen(), reason="it tests Redis's own settings or memory")
