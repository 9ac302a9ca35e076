"""The map: ridges of noise, cut into water, grass, forest and stone."""

import numpy as np

from playout.games.mmo.noise import noise
from playout.games.mmo.world import FIRST, LAST, REGROWTH_CHANCE, SIZE, Tile
from playout.games.random import chance, derive
from playout.games.rule import Record, rule

OCTAVES = 8
_WAVES = 16  # Of the first octave, across the map.
_BANDS = ((Tile.WATER.value, 0.30), (Tile.GRASS.value, 0.57), (Tile.FOREST.value, 0.715))
USUAL_SHARES = (
    (Tile.WATER.value, 0.046, 0.096),
    (Tile.GRASS.value, 0.405, 0.496),
    (Tile.FOREST.value, 0.275, 0.301),
    (Tile.STONE.value, 0.135, 0.252),
)
"""The least and greatest share of the interior, over Neural MMO's own maps."""


@rule
def generate(tiles: np.ndarray, key: np.uint64, heights: np.ndarray) -> None:
    """Draw maps until one has the usual shares, so that worlds are about equally hard."""
    draw_map(tiles, key, heights)
    while not has_usual_shares(tiles):
        key = derive(key, 0)
        draw_map(tiles, key, heights)


@rule
def draw_map(tiles: np.ndarray, key: np.uint64, heights: np.ndarray) -> None:
    offset = np.int64(key >> np.uint64(44)) / 2**20  # Or all octaves would share lattice points.
    highest = 0.0
    for row in range(SIZE):
        for column in range(SIZE):
            height = height_at(key, column / SIZE + offset, row / SIZE + offset)
            heights[row, column] = height
            highest = max(highest, height)
    for row in range(SIZE):
        for column in range(SIZE):
            inland = min(row - FIRST, column - FIRST, LAST - row, LAST - column)
            if inland > 0:
                tiles[row, column] = tile_at(heights[row, column] / highest)
            else:
                tiles[row, column] = Tile.GRASS.value if inland == 0 else Tile.LAVA.value


@rule
def height_at(key: np.uint64, x: float, y: float) -> float:
    height = 1.0
    for octave in range(OCTAVES):
        waves = _WAVES << octave
        ridge = 1 - abs(noise(key, waves * x, waves * y))
        height *= 1 + ridge / (1 << octave) if octave else ridge
    return height


@rule
def tile_at(height: float) -> int:
    for tile, top in _BANDS:
        if height < top:
            return tile
    return Tile.STONE.value


@rule
def has_usual_shares(tiles: np.ndarray) -> bool:
    for tile, least, most in USUAL_SHARES:
        count = 0
        for row in range(FIRST + 1, LAST):
            for column in range(FIRST + 1, LAST):
                count += tiles[row, column] == tile
        if not least <= count / (LAST - FIRST - 1) ** 2 <= most:
            return False
    return True


@rule(inline=True)
def is_blocked(tile: int) -> bool:
    return (tile == Tile.WATER.value) | (tile == Tile.STONE.value)


@rule(inline=True)
def is_shore(tiles: np.ndarray, row: int, column: int) -> bool:
    water = Tile.WATER.value
    is_above_or_below = (tiles[row - 1, column] == water) | (tiles[row + 1, column] == water)
    return is_above_or_below | (tiles[row, column - 1] == water) | (tiles[row, column + 1] == water)


@rule(inline=True)
def harvest(state: Record, row: int, column: int) -> bool:
    """Turn forest into scrub, and say whether there was any."""
    if state.tiles[row, column] != Tile.FOREST:
        return False
    state.tiles[row, column] = Tile.SCRUB.value
    state.scrub[state.scrub_count, 0], state.scrub[state.scrub_count, 1] = row, column
    state.scrub_count += 1
    return True


@rule
def regrow(state: Record) -> None:
    scrub = state.scrub
    for index in range(state.scrub_count - 1, -1, -1):
        if chance(state.rng, REGROWTH_CHANCE):
            state.tiles[scrub[index, 0], scrub[index, 1]] = Tile.FOREST.value
            state.scrub_count -= 1
            last = state.scrub_count
            scrub[index, 0], scrub[index, 1] = scrub[last, 0], scrub[last, 1]
