import pytest

from tests.support.cli import arbiter


@pytest.mark.parametrize("character", ["\x7f", "\r", "\u202e", "\udce9"], ids=ascii)
def test_a_public_url_that_cannot_be_printed_is_refused(character):
    url = f"https://arbiter.example/{character}"
    result = arbiter("publisher", "--redis", "unix:///nowhere", "--public-url", url)
    assert result.exit_code == 2 and "cannot be printed" in result.stderr


@pytest.mark.parametrize("size", ["", "64", "1KB", "-1GB", "lots", "1e9"])
def test_a_size_that_is_no_budget_is_refused(size):
    result = arbiter("watcher", "--redis", "unix:///nowhere", "--max-store", size)
    assert result.exit_code == 2
    assert "such as 32MB or 2GB" in result.output
