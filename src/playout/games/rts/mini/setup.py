"""The random, and often uneven, start of a game."""

from playout.games.random import chance, randint
from playout.games.rts.mini.tables import Kind
from playout.games.rts.space import file_bodies
from playout.games.rts.units import create_unit
from playout.games.rts.world import SIDES, SIZE, army
from playout.games.rule import Record, rule

SETUP_TICK = 2
START_STOCK = 200
PILE_SPREAD = 4
EXTRAS = (
    (Kind.WORKER, 0.5),
    (Kind.WORKER, 0.5),
    (Kind.WORKER, 0.5),
    (Kind.BARRACKS, 0.2),
    (Kind.MELEE, 0.5),
    (Kind.RANGED, 0.5),
)


@rule
def set_up(state: Record, config: Record, scratch: Record) -> None:
    state.tick = SETUP_TICK
    for side in range(SIDES):
        base_x, base_y, pile_x, pile_y = draw_camp(state.rng, side)
        place(state, config, scratch, side, Kind.BASE, base_x, base_y)
        place(state, config, scratch, side, Kind.PILE, pile_x, pile_y)
        state.stock[side] = START_STOCK
    for side in range(SIDES):
        for kind, probability in EXTRAS:
            if chance(state.rng, probability):
                x, y = randint(state.rng, 2, 7), randint(state.rng, 2, 7)
                place(state, config, scratch, side, kind, x + 10 * side, y + 10 * side)
    mirror(state, chance(state.rng, 0.5), chance(state.rng, 0.5))
    file_bodies(state, scratch)


@rule
def draw_camp(rng: Record, side: int) -> tuple[int, int, int, int]:
    """Draw a base in the side's corner and a pile near it, until the pile has a cell of its own."""
    while True:
        base_x = (randint(rng, 0, SIZE - 1) + 2 * SIZE * side) // 3
        base_y = (randint(rng, 0, SIZE - 1) + 2 * SIZE * side) // 3
        pile_x = base_x + randint(rng, -PILE_SPREAD, PILE_SPREAD)
        pile_y = base_y + randint(rng, -PILE_SPREAD, PILE_SPREAD)
        if 0 <= pile_x < SIZE and 0 <= pile_y < SIZE and (pile_x, pile_y) != (base_x, base_y):
            return base_x, base_y, pile_x, pile_y


@rule(inline=True)
def place(
    state: Record, config: Record, scratch: Record, side: int, kind: Kind, x: int, y: int
) -> None:
    create_unit(state, config, scratch, side, kind.value, float(x), float(y))


@rule(inline=True)
def mirror(state: Record, across: bool, down: bool) -> None:
    for side in range(SIDES):
        for number in army(state, side):
            unit = state.units[number]
            unit.x = SIZE - 1 - unit.x if across else unit.x
            unit.y = SIZE - 1 - unit.y if down else unit.y
