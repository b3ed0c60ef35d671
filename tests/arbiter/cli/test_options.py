import pytest

from arbiter.cli.relay import relay
from arbiter.cli.service import serve


@pytest.mark.parametrize(("value", "port"), [("tcp://10.0.0.1:80", 8080), ("81", 81)])
def test_the_port_that_kubernetes_sets_for_a_service_is_not_ours(monkeypatch, value, port):
    monkeypatch.setenv("ARBITER_PORT", value)
    assert serve.make_context("serve", []).params["port"] == port


def test_the_relay_command_takes_none_of_the_services_variables(monkeypatch):
    monkeypatch.setenv("ARBITER_PORT", "81")
    monkeypatch.setenv("ARBITER_DATABASE", "postgresql://localhost/arbiter")
    monkeypatch.setenv("ARBITER_RELAY_PORT", "tcp://10.0.0.1:80")
    assert relay.make_context("relay", []).params == {"port": 7447, "database": None}
