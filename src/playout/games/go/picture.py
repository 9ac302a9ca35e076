"""The board, its stones and the last move."""

import functools

from playout.games.canvas import Canvas
from playout.games.go.board import is_stone, pass_of, point_of, size_of
from playout.games.go.notation import LETTERS, handicap_actions, most_handicap
from playout.games.rule import Record, rule
from playout.games.stamps import Picture, Stamp, put

WOOD, INK = "#e2bd7a", "#4a3a20"
SIDES = {"Black": "#1b1c21", "White": "#f4f2ea"}
MARGIN = 1.3  # From the picture's edge to the first line.
LAST_MOVE, PASSED = 3, 4  # The stamps before these are the colours of a point.


@rule
def sketch(state: Record, config: Record, sheet: Record) -> None:
    size = size_of(state)
    for action in range(pass_of(state)):
        x, y = centre_of(action, size)
        put(sheet, state.stones[point_of(state, action)], x, y)
    if state.passes:
        put(sheet, PASSED, MARGIN + (size - 1) / 2, MARGIN / 3)
    elif state.move_count:
        last = int(state.moves[state.move_count - 1])
        if is_stone(state.stones[point_of(state, last)]):
            x, y = centre_of(last, size)
            put(sheet, LAST_MOVE, x, y)


@rule(inline=True)
def centre_of(action: int, size: int) -> tuple[float, float]:
    return MARGIN + action // size, MARGIN + size - 1 - action % size


@functools.cache
def picture_of(size: int) -> Picture:
    black, white, last, passed = (Stamp() for _ in range(4))
    for stone, shades in ((black, ("#101114", "#24262c")), (white, ("#b9b4a6", "#f8f6ef"))):
        stone.disc(0.035, 0.05, 0.48, "#3a2a1040")
        stone.disc(0, 0, 0.475, shades[0])
        stone.disc(-0.008, -0.01, 0.452, shades[1])
    for radius in (0.3, 0.24, 0.18, 0.12):
        black.disc(-0.11, -0.13, radius, "#ffffff09")
    last.ring(0, 0, 0.22, "#e0523f", 0.07)
    passed.label(0, 0, "pass", INK, 0.5)
    stamps = [Stamp(), black, white, last, passed]
    return Picture(backdrop=_board(size), stamps=stamps, sketch=sketch, most_marks=size**2 + 1)


def _board(size: int) -> Canvas:
    last = MARGIN + size - 1
    board = Canvas(last + MARGIN, last + MARGIN, WOOD, sides=SIDES, pace=2)
    letter_size = 0.24 + size / 90
    for line in range(size):
        at, thickness = MARGIN + line, 0.05 if line in (0, size - 1) else 0.03
        board.line(at, MARGIN, at, last, colour=INK, thickness=thickness)
        board.line(MARGIN, at, last, at, colour=INK, thickness=thickness)
        board.label(at, last + 0.88, LETTERS[line], INK, letter_size)
        board.label(MARGIN - 0.88, at, str(size - line), INK, letter_size)
    for star in handicap_actions(min(most_handicap(size), 9 if size > 13 else 5), size):
        board.disc(*centre_of(star, size), 0.1, INK)
    for action in range(size**2):
        board.spot(action, *centre_of(action, size), 0.5)
    return board
