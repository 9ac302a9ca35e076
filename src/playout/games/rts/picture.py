"""A picture of an RTS game, without fog."""

import itertools
from collections.abc import Sequence
from enum import IntEnum

from playout.games.canvas import Canvas
from playout.games.rts.world import SIZE
from playout.games.rule import Record

SIDE_COLOURS = ("#2f6fde", "#d9453b")
INK, GRID, GOLD, HEALTH = "#30343b", "#e4e0d4", "#d9a520", "#3fa34d"
MARGIN = 2.0  # Units can stand up to 1.5 beyond the low edges.
RADII = {
    "WORKER": 0.22,
    "MELEE": 0.34,
    "RANGED": 0.34,
    "BARRACKS": 0.4,
    "BASE": 0.55,
}
LETTERS = {"MELEE": "M", "RANGED": "R", "BARRACKS": "B"}


def draw(state: Record, canvas: Canvas, kinds: Sequence[IntEnum]) -> None:
    canvas.width = canvas.height = SIZE + MARGIN + 0.5
    for line in range(SIZE + 1):
        here, first, last = line + MARGIN - 0.5, MARGIN - 0.5, SIZE + MARGIN - 0.5
        canvas.line(first, here, last, here, colour=GRID, thickness=0.04)
        canvas.line(here, first, here, last, colour=GRID, thickness=0.04)
    for row, column in itertools.product(range(SIZE), repeat=2):
        if state.walls[row] >> column & 1:
            canvas.box(column + MARGIN - 0.5, row + MARGIN - 0.5, 1, 1, GRID)
    for unit in state.units[state.units["exists"]]:
        _draw_unit(unit, kinds[unit["kind"]].name, canvas)
    for projectile in state.projectiles[: state.projectile_count]:
        canvas.disc(projectile["x"] + MARGIN, projectile["y"] + MARGIN, 0.09, INK)
    canvas.label(canvas.width / 2, 0.7, f"tick {state.tick}", INK, 0.7)
    for side, colour in enumerate(SIDE_COLOURS):
        canvas.label(
            canvas.width * (0.2 + 0.6 * side), 0.7, f"stock {state.stock[side]}", colour, 0.7
        )


def _draw_unit(unit: Record, kind: str, canvas: Canvas) -> None:
    x, y = unit["x"] + MARGIN, unit["y"] + MARGIN
    radius, colour = (
        RADII.get(kind, 0.4),
        GOLD if kind in ("PILE", "FLAG") else SIDE_COLOURS[unit["owner"]],
    )
    if kind in ("BARRACKS", "BASE", "TOWER"):
        canvas.box(x - radius, y - radius, 2 * radius, 2 * radius, colour)
    else:
        canvas.disc(x, y, radius, colour)
    if kind in LETTERS:
        canvas.label(x, y, LETTERS[kind], "#ffffff", 0.5)
    health = unit["hp"] / unit["full_hp"]
    if health < 1:
        canvas.box(x - 0.4, y - radius - 0.22, 0.8, 0.12, INK)
        canvas.box(x - 0.4, y - radius - 0.22, 0.8 * health, 0.12, HEALTH)
