import re
import subprocess
import sys
import zipfile

import pytest

from arbiter.web.pages import rulebook
from tests.support.service import ROOT


def test_the_served_rules_are_the_manuals_own_files():
    served = list((ROOT / "arbiter/web/pages/rules").iterdir())
    assert len(served) == len(rulebook.chapters())
    assert all(path.samefile(ROOT / "docs" / path.name) for path in served)


@pytest.mark.installed
def test_the_wheel_has_copies_of_the_rules(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for link in (ROOT / "arbiter/web/pages/rules").iterdir():
            assert wheel.read(str(link.relative_to(ROOT))) == link.read_bytes()


def test_every_rule_that_the_engine_cites_has_a_page():
    source = "".join(path.read_text() for path in (ROOT / "engine").rglob("*.py"))
    cited = set(re.findall(r"\b[EGWVF][1-9][0-9]?\b", source))
    assert len(cited) > 30
    assert {label for label in cited if not rulebook.is_rule(label)} == set()


async def test_every_link_in_the_rules_leads_to_one_anchor(client):
    paths = [f"/rules/{name}" for name in rulebook.chapters()]
    pages = {path: await (await client.get(path)).text() for path in paths}
    for path, html in pages.items():
        assert '.md"' not in html and ".md#" not in html
        links = re.findall(r'href="([^"#]*)#([^"]+)"', html)
        assert len(links) > 5
        for target, anchor in links:
            assert pages[target or path].count(f'id="{anchor}"') == 1, (path, anchor)
    assert rulebook.path_of("V10") == "/rules/werewolf#V10"
    assert (await client.get("/rules")).url.path == "/rules/gomoku"
    assert (await client.get("/rules/chess")).status == 404
