"""The board, its stones and the last move."""

import math

from playout.games.canvas import Canvas
from playout.games.go.board import BLACK, WHITE
from playout.games.go.notation import LETTERS, handicap_actions, most_handicap
from playout.games.rule import Record

WOOD, INK = "#dcb56c", "#3b2f1c"
STONE_COLOURS = {BLACK: "#16161a", WHITE: "#f7f5ee"}


def draw(state: Record, canvas: Canvas) -> None:
    size = math.isqrt(len(state.empties))
    canvas.width = canvas.height = size + 2
    canvas.background = WOOD

    def centre(action: int) -> tuple[float, float]:
        return action // size + 1.5, size - action % size + 0.5

    for line in range(size):
        at = line + 1.5
        canvas.line(at, 1.5, at, size + 0.5, colour=INK, thickness=0.04)
        canvas.line(1.5, at, size + 0.5, at, colour=INK, thickness=0.04)
        canvas.label(at, size + 1.5, LETTERS[line], INK, 0.45)
        canvas.label(0.5, at, str(size - line), INK, 0.45)
    for star in handicap_actions(min(most_handicap(size), 9 if size > 13 else 5), size):
        canvas.disc(*centre(star), 0.1, INK)
    colours = state.stones.reshape(size + 2, size + 2)[1:-1, 1:-1].ravel().tolist()
    for action, colour in enumerate(colours):
        if colour in STONE_COLOURS:
            canvas.disc(*centre(action), 0.47, STONE_COLOURS[colour])
    if state.move_count and not state.passes:
        canvas.disc(*centre(int(state.moves[state.move_count - 1])), 0.13, "#d9453b")
