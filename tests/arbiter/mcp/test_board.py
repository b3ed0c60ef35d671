import pytest

from arbiter.mcp.board import threats


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ("h8 a1", "Nobody can make a four yet."),
        ("h8 a1 i8 a3 j8", "X makes an open four at g8 k8. X makes a four at f8 l8."),
        ("l15 a1 m15 a2 n15 a3 o15", "X makes five at k15. O makes a four at a4 a5. X makes a four at j15."),
        ("e1 o1 d2 o3 b4 m9 a5 c3", "Nobody can make a four yet."),
        ("n1 h8 o1 h10 a2 m13 b2", "Nobody can make a four yet."),
    ],
)
def test_threats(moves, expected):
    assert threats(moves.split()) == expected
