"""Forking needs a process with no other thread, so each test runs a script."""

import subprocess
import sys

_IMPORTS = "import fcntl, os, resource, termios, time\nfrom arbiter.service.child import Child\n"


def run(script):
    command = [sys.executable, "-c", _IMPORTS + script]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30, start_new_session=True)
    assert result.returncode == 0, result.stderr
    return result


def test_a_child_writes_to_a_terminal_that_stops_background_writers():
    script = """
screen, terminal = os.openpty()
fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
modes = termios.tcgetattr(terminal)
modes[3] |= termios.TOSTOP
termios.tcsetattr(terminal, termios.TCSANOW, modes)
Child("writer", lambda: os.write(terminal, b"a line"), "text", [terminal]).start()
print("suspended" if os.WIFSTOPPED(os.waitpid(-1, os.WUNTRACED)[1]) else os.read(screen, 6), flush=True)
"""
    assert run(script).stdout == "b'a line'\n"


def test_a_start_that_the_machine_refuses_is_tried_again():
    script = """
child = Child("late", lambda: os.write(1, b"started"), "text")
limits = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
child.keep_alive()
resource.setrlimit(resource.RLIMIT_NOFILE, limits)
time.sleep(0.2)  # Past the first back-off.
child.keep_alive()
os.wait()
"""
    result = run(script)
    assert (result.stdout, result.stderr) == ("started", "cannot start a process\n")
