"""A command's modules load only when it runs."""

import subprocess
import sys

from tests.support.cli import arbiter

SLOW_TO_LOAD = {"aiohttp", "numba", "numpy", "redis", "rq", "jinja2", "mcp"}
_RUN_AND_LIST_MODULES = """
import sys
from arbiter.cli import main
main(sys.argv[1:], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def modules_loaded_by(*arguments):
    command = [sys.executable, "-c", _RUN_AND_LIST_MODULES, *map(str, arguments)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_the_list_of_commands_loads_none_of_them():
    loaded = modules_loaded_by("--help")
    ours = {name for name in loaded if name.partition(".")[0] in ("arbiter", "engine", "workers")}
    assert ours == {"arbiter", "arbiter.cli", "arbiter.cli.paths", "arbiter.errors", "arbiter.text"}
    assert not loaded & SLOW_TO_LOAD


def test_a_small_command_loads_no_large_library(tmp_path):
    loaded = modules_loaded_by("keygen", "--sk-file", tmp_path / "key.json")
    assert "arbiter.cli.keys" in loaded
    assert not loaded & SLOW_TO_LOAD


def test_each_listed_command_has_a_whole_summary_and_its_own_help():
    lines = arbiter("--help").stdout.partition("Commands:\n")[2].splitlines()
    assert len(lines) >= 15
    for line in lines:
        name = line.split()[0]
        assert line.endswith(".") and not line.endswith("..."), "a summary must fit on its line"
        assert f" {name} [OPTIONS]" in arbiter(name, "--help").stdout
