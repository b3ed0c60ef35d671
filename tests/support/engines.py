"""A Gomocup engine to test with. It plays the first free point, and logs what it hears and its process id."""

import shlex
import sys
from pathlib import Path

_SOURCE = """
import os, sys, time
folder = os.path.dirname(sys.argv[0])
print(os.getpid(), file=open(folder + "/pids", "a"), flush=True)
print("A banner", flush=True)
taken = set()
for line in sys.stdin.buffer:
    with open(folder + "/heard", "ab") as heard:
        heard.write(line)
    word, _, rest = line.decode().strip().partition(" ")
    if word == "TURN" or "," in word:
        taken.add(",".join((rest or word).split(",")[:2]))
    if word == "START":
        {start}
    elif word == "RESTART":
        taken.clear()
        {restart}
    elif word in ("BEGIN", "TURN", "DONE"):
        point = next(p for y in range(15) for x in range(15) if (p := f"{{x}},{{y}}") not in taken)
        taken.add(point)
        {move}
    elif word == "END":
        break
    sys.stdout.flush()
"""


class FakeEngine:
    def __init__(self, folder, move="print(point)", start='print("OK")', restart='print("OK")'):
        self._folder = folder
        (folder / "pbrain.py").write_text(_SOURCE.format(move=move, start=start, restart=restart))
        self.command = shlex.join([sys.executable, "-S", str(folder / "pbrain.py")])

    def heard(self):
        """Without the settings."""
        return [line for line in self.lines() if not line.startswith("INFO")]

    def lines(self):
        path = self._folder / "heard"
        return path.read_bytes().decode().split("\r\n")[:-1] if path.exists() else []

    def pids(self):
        return (self._folder / "pids").read_text().split()

    def has_ended(self):
        return not any(map(is_running, self.pids()))


def is_running(pid):
    """An orphan that has been killed stays as a zombie where nothing reaps it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
