import io
import zipfile

import pytest

from arbiter.web.site import Limits
from engine.gomoku.saved import psq, sgf
from tests.arbiter.web.commons import play, resigned
from tests.support.matches import Match, key

ANN, BO = key("Ann"), key("Bo")


@pytest.fixture
def finished(store):
    """Ann's, the latest first. She also has a match in play, and Bo has one with somebody else."""
    matches = [resigned(ANN, BO, number) for number in range(3)]
    play(store, *matches, Match(["h8"], black=BO, white=ANN), resigned(BO, key("Cy"), 4))
    return matches[::-1]


async def test_a_players_finished_matches_as_sgf_and_as_psq(client, finished):
    games = sgf.read(await (await client.get(f"/api/v1/players/{ANN.pubkey}/sgf")).text())
    assert [(game.name, game.moves, game.result) for game in games] == [
        (match.id, match.moves, "first") for match in finished
    ]

    response = await client.get(f"/api/v1/players/{ANN.pubkey}/psq")
    with zipfile.ZipFile(io.BytesIO(await response.read())) as archive:
        saved = {name: psq.read(archive.read(name).decode()).moves for name in archive.namelist()}
    assert saved == {f"{match.id}.psq": match.moves for match in finished}
    assert "Link" not in response.headers
    again = await client.get(response.url.path, headers={"If-None-Match": response.headers["ETag"]})
    assert again.status == 304


@pytest.mark.parametrize("limits", [Limits(saved_games=2)])
async def test_the_link_header_leads_to_the_rest(client, finished):
    first = await client.get(f"/api/v1/players/{ANN.pubkey}/sgf")
    rest = await client.get(first.links["next"]["url"].path_qs)
    games = sgf.read(await first.text() + await rest.text())
    assert [game.name for game in games] == [match.id for match in finished]
    assert "Link" not in rest.headers
