"""A world as a picture, and the places that its populations have visited."""

import colorsys

import numpy as np

from playout.games.canvas import Canvas
from playout.games.mmo.world import FIRST, LAST, Tile
from playout.games.rule import Record

TILE_COLOURS = {
    Tile.LAVA: "#d9542b",
    Tile.WATER: "#4a90d9",
    Tile.GRASS: "#b9d98a",
    Tile.SCRUB: "#a8a05c",
    Tile.FOREST: "#2f7d3b",
    Tile.STONE: "#77777d",
}
_UNVISITED = {Tile.LAVA: "#3a1d14", Tile.WATER: "#1d2f4a", Tile.STONE: "#303034"}
_SHOWN = range(FIRST - 1, LAST + 2)  # With one line of the lava.
_GOLDEN_TURN = 0.381966


def draw(state: Record, canvas: Canvas) -> None:
    _paint(canvas, [[TILE_COLOURS[tile] for tile in row] for row in state.tiles.tolist()])
    for seat in state.living[: state.head_count]:
        body = state.bodies[seat]
        x, y = body.column - _SHOWN.start + 0.5, body.row - _SHOWN.start + 0.5
        canvas.disc(x, y, 0.55, "#101014")
        canvas.disc(x, y, 0.4, _colour(int(body.population), 1.0))


def draw_visits(tiles: np.ndarray, visits: np.ndarray, canvas: Canvas) -> None:
    """Colour each tile by its commonest visitor: brighter for more visits, paler if it is shared.

    Args:
        visits: [populations, rows, columns] counts.
    """
    total, populations = visits.sum(0), len(visits)
    brightness = np.log1p(total) / max(np.log1p(total.max()), 1)
    lead = visits.max(0) / np.maximum(total, 1) - 1 / populations
    purity = lead / (1 - 1 / populations) if populations > 1 else np.ones(total.shape)
    owner = visits.argmax(0)
    colours = [[_UNVISITED.get(tile, "#08080a") for tile in row] for row in tiles.tolist()]
    for at in zip(*np.nonzero((total > 0) & (tiles != Tile.LAVA)), strict=True):
        colours[at[0]][at[1]] = _colour(owner[at], 0.2 + 0.8 * brightness[at], purity[at] ** 0.5)
    _paint(canvas, colours)


def _paint(canvas: Canvas, colours: list[list[str]]) -> None:
    canvas.width = canvas.height = len(_SHOWN)
    for y, row in enumerate(_SHOWN):
        for x, column in enumerate(_SHOWN):
            canvas.box(x, y, 1, 1, colours[row][column])


def _colour(population: int, brightness: float, saturation: float = 0.8) -> str:
    parts = colorsys.hsv_to_rgb((0.13 + population * _GOLDEN_TURN) % 1, saturation, brightness)
    return "#" + "".join(f"{round(255 * part):02x}" for part in parts)
