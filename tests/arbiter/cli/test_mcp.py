import pytest

from tests.support.cli import arbiter


@pytest.mark.parametrize("option", [["--sk-file", "missing.json"], ["--arbiter", "arbiter.example"]])
def test_a_bad_option_is_reported_on_standard_error_alone(option):
    result = arbiter("mcp", *option)
    assert (result.exit_code, result.stdout) == (2, "") and result.stderr.startswith("Error: ")
