"""Running a command in this process, which is much quicker than starting one."""

from click.testing import CliRunner

from arbiter.cli import main


def arbiter(*arguments, stdin=None, **environment):
    return CliRunner().invoke(main, list(map(str, arguments)), stdin, environment, catch_exceptions=False)
