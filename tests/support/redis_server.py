"""A real Redis on a private socket."""

import subprocess
import tempfile
import time
from contextlib import contextmanager

import redis

from arbiter.service.private_redis import find_server


@contextmanager
def redis_server(*options):
    with tempfile.TemporaryDirectory(prefix="redis-") as folder:
        socket = f"{folder}/redis.sock"
        command = [
            find_server(),
            "--port",
            "0",
            "--unixsocket",
            socket,
            "--dir",
            folder,
            "--save",
            "",
            *options,
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                _await(socket)
                yield f"unix://{socket}"
            finally:
                server.kill()


def _await(socket):
    for _ in range(1000):
        try:
            with redis.Redis.from_url(f"unix://{socket}") as client:
                return client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            time.sleep(0.01)
    raise AssertionError("Redis did not start")
