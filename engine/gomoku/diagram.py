"""A position as lines of text. Black is X, White is O, and row 1 is at the bottom."""

from collections.abc import Sequence

from engine.gomoku.protocol import POINTS, SIZE

_STONES = "XO"


def diagram(moves: Sequence[str], winning_line: Sequence[str] | None = None) -> list[str]:
    cells = dict.fromkeys(POINTS, " . ")
    for index, point in enumerate(moves):
        stone = _STONES[index % 2]
        if point == moves[-1]:
            cells[point] = f"({stone})"
        elif point in (winning_line or ()):
            cells[point] = f"[{stone}]"
        else:
            cells[point] = f" {stone} "
    lines = ["   " + "  ".join(point[0] for point in POINTS[:SIZE]).rjust(3 * SIZE - 1)]
    for row in range(SIZE, 0, -1):
        points = POINTS[(row - 1) * SIZE : row * SIZE]
        lines.append(f"{row:2} {''.join(cells[point] for point in points)}".rstrip())
    legend = [f"( ) last move: {moves[-1]}"] if moves else []
    if winning_line:
        legend.append(f"[ ] winning line: {' '.join(winning_line)}")
    return [*lines, "   ".join(["", *legend])] if legend else lines
