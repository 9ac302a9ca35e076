"""What each kind of unit looks like, around the point (0, 0). Figures are larger than bodies."""

import math
from collections.abc import Callable
from typing import NamedTuple

from playout.games.canvas import Canvas

INK, WHITE, SHADOW = "#262a33", "#ffffff", "#262a3326"
GOLD, DARK_GOLD, PALE_GOLD = "#efb526", "#a8750c", "#ffe28a"


class Livery(NamedTuple):
    main: str
    dark: str
    pale: str


LIVERIES = (
    Livery("#3577e6", "#1a4796", "#bcd5fb"),
    Livery("#e5533f", "#99281a", "#fbc9c0"),
    Livery(GOLD, DARK_GOLD, PALE_GOLD),
)
"""Of the two sides, and of what is neutral."""


def pile(pen: Canvas, livery: Livery) -> None:
    pen.disc(0, 0.04, 0.56, f"{livery.main}30")
    for x, y, size in ((0, -0.14, 0.36), (-0.24, 0.16, 0.27), (0.24, 0.18, 0.25)):
        _outlined(pen, (0, -1, 0.8, 0, 0, 1, -0.8, 0), size, GOLD, DARK_GOLD, x, y)
        pen.polygon(x, y - 0.8 * size, x, y, x - 0.62 * size, y, colour=PALE_GOLD)


def worker(pen: Canvas, livery: Livery) -> None:
    pen.disc(0.03, 0.06, 0.28, SHADOW)
    pen.disc(0, 0, 0.27, livery.dark)
    pen.disc(0, 0, 0.21, livery.pale)


def melee(pen: Canvas, livery: Livery) -> None:
    shield = (-0.85, -0.85, 0, -1, 0.85, -0.85, 0.85, 0.15, 0.5, 0.72, 0, 1.05, -0.5, 0.72)
    pen.disc(0.03, 0.07, 0.38, SHADOW)
    _outlined(pen, (*shield, -0.85, 0.15), 0.4, livery.main, livery.dark)
    pen.line(-0.18, -0.08, 0, 0.1, 0.18, -0.08, colour=WHITE, thickness=0.085)


def ranged(pen: Canvas, livery: Livery) -> None:
    pen.disc(0.03, 0.1, 0.33, SHADOW)
    _outlined(pen, (0, -1.1, 0.95, 0.85, 0, 0.45, -0.95, 0.85), 0.44, livery.main, livery.dark)
    pen.disc(0, -0.03, 0.075, WHITE)


def barracks(pen: Canvas, livery: Livery) -> None:
    pen.box(-0.44, -0.1, 0.98, 0.64, SHADOW, 0.08)
    house = (0, -1.05, 1, -0.3, 1, 0.9, -1, 0.9, -1, -0.3)
    _outlined(pen, house, 0.52, livery.main, livery.dark)
    pen.polygon(0, -0.54, 0.52, -0.15, -0.52, -0.15, colour=livery.dark)
    pen.box(-0.13, 0.08, 0.26, 0.32, livery.pale, 0.05)


def base(pen: Canvas, livery: Livery) -> None:
    pen.box(-0.58, -0.4, 1.26, 1.1, SHADOW, 0.08)
    pen.box(-0.63, -0.4, 1.26, 1.02, livery.dark, 0.06)
    for left in (-0.63, -0.17, 0.29):
        pen.box(left, -0.64, 0.34, 0.4, livery.dark, 0.04)
        pen.box(left + 0.065, -0.575, 0.21, 0.4, livery.main)
    pen.box(-0.565, -0.335, 1.13, 0.89, livery.main)
    pen.box(-0.18, 0.04, 0.36, 0.4, livery.pale, 0.17)
    pen.box(-0.18, 0.24, 0.36, 0.315, livery.pale)


def runner(pen: Canvas, livery: Livery) -> None:
    pen.disc(0.03, 0.06, 0.34, SHADOW)
    pen.disc(0, 0, 0.33, livery.dark)
    pen.disc(0, 0, 0.27, livery.main)
    pen.disc(0, 0, 0.09, WHITE)


def tower(pen: Canvas, livery: Livery) -> None:
    corners = [math.tau * (corner + 0.5) / 8 for corner in range(8)]
    octagon = tuple(part(angle) for angle in corners for part in (math.cos, math.sin))
    _outlined(pen, octagon, 0.5, livery.main, livery.dark)
    pen.disc(0, 0, 0.22, livery.pale)
    pen.disc(0, 0, 0.11, livery.dark)


def flag(pen: Canvas, livery: Livery, x: float = 0.0, y: float = 0.3) -> None:
    _outlined(pen, (-0.5, -0.9, 1.5, 0, -0.5, 0.9), 0.4, GOLD, DARK_GOLD, x + 0.2, y - 0.72)
    pen.line(x, y, x, y - 1.1, colour=INK, thickness=0.08)


def load(pen: Canvas) -> None:
    _outlined(pen, (0, -1, 0.8, 0, 0, 1, -0.8, 0), 0.2, GOLD, DARK_GOLD)


def _outlined(
    pen: Canvas,
    outline: tuple[float, ...],
    size: float,
    colour: str,
    edge: str,
    x: float = 0.0,
    y: float = 0.0,
) -> None:
    for scale, shade in ((size, edge), (size - 0.07, colour)):
        points = (scale * at + (y if place % 2 else x) for place, at in enumerate(outline))
        pen.polygon(*points, colour=shade)


FIGURES: dict[str, tuple[Callable[[Canvas, Livery], None], float]] = {
    "PILE": (pile, 0.55),
    "WORKER": (worker, 0.3),
    "MELEE": (melee, 0.42),
    "RANGED": (ranged, 0.48),
    "BARRACKS": (barracks, 0.56),
    "BASE": (base, 0.66),
    "ATHLETE": (runner, 0.35),
    "ATTACKER": (runner, 0.35),
    "TOWER": (tower, 0.48),
    "FLAG": (flag, 0.8),
}
"""By the name of a kind: its figure, and how far that reaches up."""
