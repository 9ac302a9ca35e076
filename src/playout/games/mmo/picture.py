"""A world as a picture, and the places that its populations have visited."""

import colorsys
import functools

import numpy as np

from playout.games.canvas import Canvas
from playout.games.mmo.world import FIRST, LAST, Skill, Tile
from playout.games.rule import Record, rule
from playout.games.stamps import Picture, Stamp, put

TILE_COLOURS = {
    Tile.LAVA: "#d9714e",
    Tile.WATER: "#86bdea",
    Tile.GRASS: "#d6e8b9",
    Tile.SCRUB: "#d3cb9c",
    Tile.FOREST: "#a5cf94",
    Tile.STONE: "#aeb0b7",
}
_UNVISITED = {Tile.LAVA: "#3a1d14", Tile.WATER: "#1d2f4a", Tile.STONE: "#303034"}
_FIRST_SHOWN, _SIDE = FIRST - 1, LAST - FIRST + 3  # With one line of the lava.
_SHOWN = range(_FIRST_SHOWN, _FIRST_SHOWN + _SIDE)
_GOLDEN_TURN = 0.381966
NOTHING, HIT, FROZEN, FIRST_BODY = range(len(Tile), len(Tile) + 4)  # Stamps, after the tiles'.
HEALTH, FOOD, WATER = Skill.CONSTITUTION.value, Skill.HUNTING.value, Skill.FISHING.value


@rule
def sketch(state: Record, config: Record, sheet: Record) -> None:
    for row in range(_SIDE):
        for column in range(_SIDE):
            put(sheet, state.tiles[_FIRST_SHOWN + row, _FIRST_SHOWN + column], column, row)
    for seat in range(len(state.bodies)):
        if state.seats[seat].alive:
            sketch_agent(state, seat, sheet)
        else:  # So that the others keep their places on the sheet.
            put(sheet, NOTHING, 0, 0)
    for seat in state.living[: state.head_count]:
        body = state.bodies[seat]
        if body.damage or body.freeze:
            x, y = centre_of(body)
            put(sheet, HIT if body.damage else FROZEN, x, y)


@rule(inline=True)
def sketch_agent(state: Record, seat: int, sheet: Record) -> None:
    body, level = state.bodies[seat], state.training[seat].level
    x, y = centre_of(body)
    mark = put(sheet, FIRST_BODY + int(body.population), x, y)
    mark.key, mark.amount = state.seats[seat].entity, body.health / level[HEALTH]
    mark.u, mark.v = body.food / level[FOOD], body.water / level[WATER]


@rule(inline=True)
def centre_of(body: Record) -> tuple[float, float]:
    return body.column + 0.5 - _FIRST_SHOWN, body.row + 0.5 - _FIRST_SHOWN


@functools.cache
def picture_of(cap: int, populations: int) -> Picture:
    sides = {f"Population {number}": _colour(number, 0.9) for number in range(populations)}
    hit, frozen = Stamp(), Stamp()
    hit.ring(0, 0, 0.78, "#e5231b", 0.2)
    frozen.ring(0, 0, 0.72, "#e8f7ff", 0.16)
    bodies = [_body(name, colour) for name, colour in sides.items()]
    return Picture(
        backdrop=Canvas(_SIDE, _SIDE, TILE_COLOURS[Tile.GRASS], sides=sides, pace=8),
        stamps=[*map(_tile, Tile), Stamp(), hit, frozen, *bodies],
        sketch=sketch,
        most_marks=_SIDE**2 + 2 * cap,
    )


def _tile(tile: Tile) -> Stamp:
    stamp = Stamp()
    if tile != Tile.GRASS:
        stamp.box(0, 0, 1, 1, TILE_COLOURS[tile])
    if tile == Tile.FOREST:
        stamp.polygon(0.5, 0.12, 0.82, 0.84, 0.18, 0.84, colour="#6cab70")
    return stamp


def _body(name: str, colour: str) -> Stamp:
    body = Stamp(name=name)
    body.disc(0, 0, 0.56, "#15161b")
    body.disc(0, 0, 0.43, colour)
    for line, (source, shade) in enumerate(
        (("amount", "#ff5a4d"), ("u", "#ffd95a"), ("v", "#8fdcff"))  # Health, food and water.
    ):
        top = -1.08 + 0.16 * line
        body.bar((-0.55, top, 0.55, top + 0.14), shade, source)
    return body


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
