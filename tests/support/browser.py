"""One Chromium for all the tests that need a browser."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

_FLAGS = [
    "--headless",
    "--hide-scrollbars",
    "--no-sandbox",
    "--no-first-run",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-port=0",
]


def program(*names):
    """The path of the first of these that is installed. Without one, a test is skipped, except in CI."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None and os.environ.get("CI"):
        pytest.fail(f"{names[0]} is not installed, and CI must run the tests that need it")
    return path or pytest.skip(f"{names[0]} is not installed")


@contextmanager
def running_chromium(folder):
    """Gives the address at which Playwright can connect to it, from each test's own event loop."""
    chromium = program("chromium", "chromium-browser", "google-chrome")
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen([chromium, *_FLAGS, f"--user-data-dir={folder}"], stderr=output)
    try:
        port_file = folder / "DevToolsActivePort"
        while not (port_file.exists() and "\n" in port_file.read_text()):
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port_file.read_text().split()[0]}"
    finally:
        process.terminate()
        process.wait()
