"""A throwaway PostgreSQL cluster on a private Unix socket.

with cluster() as server:
    url = server.new_database()
"""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

USER = "arbiter"


def is_chosen():
    """With TEST_DATABASE=postgresql, the tests, the soak and the simulation run on it instead of SQLite."""
    return os.environ.get("TEST_DATABASE") == "postgresql"


def program(name):
    """Debian keeps the server's programs off the path."""
    installed = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    found = max(installed, key=lambda path: float(path.parts[-3]), default=None) or shutil.which(name)
    assert found, "PostgreSQL is not installed: ops/check installs it"
    return found


class Cluster:
    def __init__(self, folder):
        self._folder = folder
        self._numbers = itertools.count()
        self._process = None
        self._as_owner = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            self._as_owner["user"] = "nobody"
        options = "--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", f"--username={USER}"
        subprocess.run([program("initdb"), *options, "data"], check=True, **self._as_owner)

    def url(self, database="postgres"):
        return f"postgresql://{USER}@/{database}?host={self._folder}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        settings = "listen_addresses=", "fsync=off", "log_min_messages=panic", "max_connections=200"
        command = [program("postgres"), "-D", "data", "-k", self._folder, *(f"--{each}" for each in settings)]
        self._process = subprocess.Popen(command, **self._as_owner)
        while not self._is_up():
            assert self._process.poll() is None, "PostgreSQL did not start"
            time.sleep(0.02)

    def crash(self):
        """It stops at once, with no checkpoint, and recovers from its log at the next start."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def _is_up(self):
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def cluster():
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Cluster(folder)
        server.start()
        try:
            yield server
        finally:
            server.crash()
