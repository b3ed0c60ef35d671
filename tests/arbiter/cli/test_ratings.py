import json

import pytest
from click.testing import CliRunner

from arbiter.cli import main
from arbiter.nostr.nip19 import npub
from engine import jsontext
from tests.support.matches import BLACK_WINS, Match, key

ANN, ANCHOR = key("ann"), key("anchor")


@pytest.fixture
def ratings(tmp_path):
    """Runs the command on a match in which Ann beats the anchor, as an export if it has a header."""

    def run(*arguments, **header):
        lines = Match(BLACK_WINS, black=ANN, white=ANCHOR, invite=ANCHOR.pubkey).events
        if header:
            lines = [{"arbiter_export": 1, **header}, *lines, {"end_of_export": len(lines)}]
        (file := tmp_path / "games").write_text("\n".join(map(jsontext.dumps, lines)))
        return CliRunner().invoke(main, ["ratings", "--game", "gomoku", *arguments, str(file)])

    return run


def proven(result):
    assert result.exit_code == 0, result.output
    return [(row["proven"], row["proven_rank"]) for row in map(json.loads, result.stdout.splitlines())]


def test_anchors_give_proven_ratings(ratings):
    assert proven(ratings("--json")) == [(None, None), (None, None)]
    assert proven(ratings("--json", "--anchor", ANCHOR.pubkey)) == [(1500, 2), (1500, 1)]
    assert proven(ratings("--json", "--anchor", f"{npub(ANCHOR.pubkey)}=1100")) == [(1300, 1), (1100, 2)]
    lines = ratings("--anchor", f"{ANCHOR.pubkey}=1100").stdout.splitlines()
    assert lines[0].split()[:2] == ["Rank", "Proven"]
    assert lines[1].split() == ["1", "1300", "1", "1", "0", "0", npub(ANN.pubkey)]


def test_an_exports_anchors_count_unless_others_are_given(ratings):
    carried = {ANCHOR.pubkey: 1100}
    assert proven(ratings("--json", anchors=carried))[0] == (1300, 1)
    assert proven(ratings("--json", "--anchor", ANCHOR.pubkey, anchors=carried))[0] == (1500, 2)
    assert proven(ratings("--json", "--anchor", "none", anchors=carried))[0] == (None, None)
    assert ratings(anchors={ANCHOR.pubkey: 5000}).exit_code == 2


@pytest.mark.parametrize("anchors", [["ann"], ["{}="], ["{}=strong"], ["{}=4096"], ["{}=-1"], ["{}", "{}=9"]])
def test_a_bad_anchor_is_refused(ratings, anchors):
    result = ratings(*(f"--anchor={text.format(ANCHOR.pubkey)}" for text in anchors))
    assert result.exit_code == 2
    assert "--anchor" in result.stderr
