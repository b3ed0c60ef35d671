import asyncio
import json
from contextlib import chdir

import pytest
from click.testing import CliRunner

from arbiter.cli import main
from tests.support.matches import key


@pytest.fixture
def werewolf(relay, tmp_path):
    """Runs `arbiter werewolf …` on the test relay, as the key with this name."""

    async def run(name, *arguments, fails=False, status=0):
        path = tmp_path / f"{name}.key"
        if not path.exists():
            key(name).save(path)
        settings = {"ARBITER_SK_FILE": str(path), "ARBITER_RELAY": relay.url, "ARBITER_PACE": "0"}
        result = await asyncio.to_thread(
            CliRunner().invoke, main, ["werewolf", *arguments], env=settings, catch_exceptions=False
        )
        assert result.exit_code == (2 if fails else status), result.output
        if "--json" in arguments:
            return json.loads(result.stdout)
        return result.output

    with chdir(tmp_path):
        yield run
