import asyncio
import sys

import jsonschema_rs
import pytest

from arbiter.nostr import nip98
from arbiter.web import catalogue
from arbiter.web.site import Limits
from engine import jsontext
from engine.gomoku.pipeline import match_ref
from tests.arbiter.web.commons import NOW, populate
from workers import reviews


async def test_real_answers_fit_the_document(store, world, client, get, compiled_search):
    document = await get("/openapi.json")
    matches = [world.ruled, world.timed_out, world.agreed, world.playing, world.challenge]
    tables = [world.verified, world.failed, world.running]
    body = jsontext.dumps({"events": [*world.ruled.events, *world.verified.events]}).encode()
    checked = set()
    for template, operations in document["paths"].items():
        [(method, operation)] = operations.items()
        content = operation["responses"]["200"]["content"].get("application/json")
        if content is None or template == "/readyz":
            continue
        schema = jsonschema_rs.Draft202012Validator(
            content["schema"] | {"components": document["components"]}
        )
        for game in tables if "{host}" in template else matches:
            if template.endswith("/review"):
                if not game.verdict(NOW).outcome:
                    continue
                reviews.make(store, match_ref(game.id))
            host = getattr(game, "host", world.villain)
            path = template.format(id=game.id, host=host.pubkey, pubkey=world.villain.pubkey, game="gomoku")
            signed = {
                "Authorization": nip98.authorisation(host, str(client.make_url(path)), method, body, NOW)
            }
            response = await client.request(
                method, path, data=body if method == "post" else None, headers=signed
            )
            assert response.status == 200, path
            # The validator cannot read a lone surrogate.
            schema.validate(jsontext.loads((await response.text()).replace("ud83d", "ufffd")))
            checked.add(template)
    assert len(checked) == len(document["paths"]) - 7


@pytest.mark.parametrize("limits", [Limits(wait_s=0.01, review_wait_s=0.01)])
async def test_schemathesis_finds_no_server_error_or_mismatch(store, client, tmp_path):
    populate(store, hostile="<b>\0")  # Schemathesis itself fails on the lone surrogates in evidence.
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    run = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"),
        *(str(client.make_url("/openapi.json")), "--checks", checks, "--phases", "coverage,fuzzing"),
        *(
            "--max-examples",
            "8",
            "--seed",
            "1",
            "--exclude-path",
            "/api/v1/feed/stream",
            "--exclude-path",
            "/readyz",
        ),
        *("--suppress-health-check", "all", "--request-timeout", "60"),
        cwd=tmp_path,
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await run.communicate()
    assert run.returncode == 0, output.decode()


async def test_the_reference_gives_meanings_defaults_and_limits(get, read):
    document = await get("/openapi.json")
    schemas = document["components"]["schemas"]
    assert schemas["Turn"]["properties"]["ply"]["description"].startswith("The `ply` tag that the move needs")
    assert schemas["DisputeReport"]["properties"]["turn"] == schemas["GomokuVerdict"]["properties"]["turn"]
    words = await read("/api")
    assert "ply The ply tag that the move needs." in words
    assert "Takes a whole number from 1 to 200. The default is 50." in words
    assert "Takes true or false. The default is false." in words
    assert "Takes gomoku or werewolf. Required." in words


def test_every_type_field_and_parameter_is_described():
    """To describe a field or a parameter, annotate it with `means`."""
    document = catalogue.document()
    described = {}
    for name, schema in document["components"]["schemas"].items():
        described[name] = schema
        described.update({f"{name}.{field}": each for field, each in schema["properties"].items()})
    for path, operations in document["paths"].items():
        for operation in operations.values():
            described.update({f"{path} {each['name']}": each for each in operation["parameters"]})
    assert {"GomokuVerdict.turn", "/api/v1/matches limit"} <= set(described)
    assert [name for name, each in described.items() if not each.get("description")] == []
