import pytest

from arbiter.web import catalogue
from tests.support.matches import key

NSEC = "nsec1" + "q" * 58
HTML = {"Accept": "text/html"}


@pytest.mark.parametrize(
    ("path", "status", "detail"),
    [
        ("ratings/chess", 404, "`game` cannot be `chess`: give `gomoku` or `werewolf`"),
        ("feed?game=chess", 400, "`game` cannot be `chess`: give `gomoku` or `werewolf`"),
        ("matches?limit=0", 400, "`limit` cannot be `0`: give a whole number from 1 to 200"),
        ("matches?limit=", 400, "`limit` cannot be empty: give a whole number from 1 to 200"),
        ("matches?accepted=`yes`", 400, "`accepted` cannot be `'yes'`: give `true` or `false`"),
        ("matches?limit=1&limit=2", 400, "`limit` is given twice"),
        ("matches?player=Heron", 400, "`player` cannot be `Heron`: not an id or key: give 64 hex digits"),
        ("matches/12", 404, "`id` cannot be `12`: not an id or key: give 64 hex digits"),
        (f"werewolf/{'0' * 64}/Big", 404, "`id` cannot be `Big`: give a game id, of lower-case letters"),
        (f"feed?cursor={'x' * 401}", 400, f"`cursor` cannot be `{'x' * 20}…`: give text of at most 400"),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_bad_parameter_is_named_with_what_was_given_and_what_is_allowed(client, path, status, detail):
    response = await client.get(f"/api/v1/{path}")
    assert response.status == status
    assert (await response.json(content_type=None))["detail"].startswith(f"the parameter {detail}")


async def test_every_parameter_with_a_limit_refuses_in_words(client):
    valid = {"game": "gomoku", "id": "0" * 64, "host": "0" * 64, "pubkey": key("Heron").pubkey}
    tried = set()
    for template, operations in catalogue.document()["paths"].items():
        for parameter in operations.get("get", {}).get("parameters", ()):
            name = parameter["name"]
            if parameter["in"] == "query" and name != "heard":  # That one grows with the speeches.
                response = await client.get(template.format(**valid), params={name: "?" * 500})
                assert response.status == 400, (template, name)
                detail = (await response.json(content_type=None))["detail"]
                assert detail.startswith(f"the parameter `{name}` cannot be `???"), (template, detail)
                tried.add(name)
    assert {"limit", "since", "status", "player", "wait", "name"} <= tried


@pytest.mark.parametrize(
    "secret", [NSEC, f"my key {NSEC.upper()}", "ab" * 32, f"/{'ab' * 31}", "abandon " * 12]
)
async def test_an_error_never_repeats_what_may_be_a_secret_key(client, secret):
    for path in ("/matches", "/api/v1/matches"):
        response = await client.get(path, params={"status": secret}, headers=HTML)
        text = await response.text()
        assert response.status == 400
        assert "not repeated here" in text
        assert secret[-12:] not in text
        assert secret[:12] not in text
