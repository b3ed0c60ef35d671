"""Every option and argument that takes a path, under every command."""

import json

import click
import nostr_sdk
import pytest

from arbiter.agents.folder import state_home
from arbiter.cli import main
from arbiter.cli.paths import UserPath
from arbiter.keys import Key
from engine import jsontext
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, Match, key

HEX = key("operator").secret.hex()
NSEC = nostr_sdk.SecretKey.parse(HEX).to_bech32()
SECRETS = [HEX, NSEC, HEX.upper(), f" {HEX}\n", HEX[:-1], NSEC[:-3], f"~/{NSEC}", json.dumps({"sk_hex": HEX})]


def path_parameters(command=main, words=()):
    for parameter in command.params:
        is_named_as_one = any(word in (parameter.metavar or "") for word in ("FILE", "DIR"))
        if isinstance(parameter.type, click.Path | click.File) or is_named_as_one or "file" in parameter.name:
            earlier = command.params[: command.params.index(parameter)]
            arguments = [each for each in earlier if isinstance(each, click.Argument)]
            placeholders = ["x"] * len(arguments) if isinstance(parameter, click.Argument) else []
            yield (*words, *placeholders), parameter
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from path_parameters(command.get_command(context, name), (*words, name))


@pytest.fixture(autouse=True)
def _empty_home_and_working_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.chdir(tmp_path)


def test_every_path_refuses_a_secret_key_without_showing_it(tmp_path):
    found = list(path_parameters())
    assert len(found) > 30
    for words, parameter in found:
        assert isinstance(parameter.type, UserPath), (words, parameter.name)
        flag = [parameter.opts[0]] if isinstance(parameter, click.Option) else []
        for secret in SECRETS:
            result = arbiter(*words, *flag, secret)
            assert (result.exit_code, "could be a secret key" in result.stderr) == (2, True), words
            assert secret.strip()[20:40] not in result.output
    assert list(tmp_path.iterdir()) == []


def test_so_does_any_variable_and_any_word_of_a_command():
    options = main.get_command(click.Context(main), "serve").params
    unusable = "--redis", "nowhere"  # So that nothing starts if a key gets through.
    names = [each.envvar for each in options if each.envvar != "ARBITER_REDIS"]
    results = [arbiter("serve", *unusable, **{name: NSEC}) for name in names]
    results += [arbiter("status", ARBITER_REDIS=NSEC), arbiter("doctor", ARBITER_SK_FILE=HEX), arbiter(NSEC)]
    results += [
        arbiter("serve", *unusable, *words) for words in ([NSEC], [f"--name={NSEC}"], ["--port", NSEC])
    ]
    for result in results:
        assert (result.exit_code, "could be a secret key" in result.stderr) == (2, True)
        assert NSEC not in result.output and HEX not in result.output


def test_a_file_may_be_named_by_an_id(tmp_path):
    match = Match(BLACK_WINS)
    for name in match.id, f"{match.id}.json":
        (tmp_path / name).write_text(jsontext.dumps(match.events))
        assert arbiter("verify", name).exit_code == 0


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    assert arbiter("keygen", "--sk-file=~/key.json").exit_code == 0
    pubkey = Key.load(tmp_path / "home/key.json").pubkey
    assert pubkey in arbiter("npub", "--json", ARBITER_SK_FILE="~/key.json").stdout
    assert f"no store in {tmp_path}/home/data" in arbiter("export", ARBITER_DATA="~/data").stderr
    assert f"no store in {tmp_path}/home/data" in arbiter("export", XDG_DATA_HOME="~/data").stderr
    monkeypatch.setenv("XDG_STATE_HOME", "~/state")
    assert state_home() == tmp_path / "home/state/commons-arbiter"
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
