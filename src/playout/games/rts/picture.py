"""The picture of the RTS games: units with their health and orders, shots, and each side's fog."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from playout.games.canvas import Canvas
from playout.games.rts import figures
from playout.games.rts.figures import FIGURES, GOLD, INK, LIVERIES
from playout.games.rts.fog import is_shown
from playout.games.rts.orders import Stage
from playout.games.rts.space import line_of
from playout.games.rts.world import NONE, SIDES, SIZE, Order, army
from playout.games.rule import Record, rule
from playout.games.stamps import Picture, Stamp, put

LEFT, TOP = 1.75, 2.625
"""Where the centre of cell (0, 0) is drawn. Units can stand up to 1.5 beyond it."""
WIDTH, HEIGHT = 2 * LEFT + SIZE - 1, TOP + SIZE + 0.625
SIDE_COLOURS = {"Blue": LIVERIES[0].main, "Red": LIVERIES[1].main}
PAPER, GROUND, GRID, WALL, FOG = "#faf8f2", "#efebdd", "#e2ddcb", "#8b8f9b", "#2c3c6452"
HEALTH, SOFT_INK = "#45c05a", "#69707d"
ORDER_COLOURS = {
    Order.ATTACK: "#f08a1cb0",
    Order.GATHER: "#c9971c60",
    Order.BUILD: "#2a9d6fb0",
    Order.REACH: "#9a5cd080",
}
FRAME_TICKS = 5

WALLS, FOGGED, CLOCK, SHOT, PROGRESS, TALLY = range(6)  # Stamps. There is a tally for each side.
FIRST_UNIT = TALLY + SIDES
_OWNERS, _ORDERS = len(LIVERIES), len(Order)
_ALL_CELLS = 2**SIZE - 1
_ALL_VIEWS = 2 ** (SIDES + 1) - 1
_STREAK = 0.4


@rule(inline=True)
def stock_of(state: Record, side: int) -> int:
    return state.stock[side]


@rule(inline=True)
def has_load(state: Record, number: int) -> bool:
    unit = state.units[number]
    return unit.command.order == Order.GATHER and unit.stage == Stage.RETURNING


class Scenery(NamedTuple):
    """What differs from game to game."""

    tally: Callable[..., Any] = stock_of
    """(state, side) gives the number above the map."""
    tally_texts: tuple[str, str] = ("stock {}", "stock {}")
    is_tally_secret: bool = True
    carries: Callable[..., Any] = has_load
    """(state, unit's number) says whether it is drawn with the `burden`."""
    burden: Callable[[Canvas], None] = figures.load
    has_maze: bool = False
    """It has walls and no fog, and action SIZE * x + y lies on the cell (x, y)."""


@functools.cache
def picture_of(kinds: tuple[str, ...], scenery: Scenery, most_things: int) -> Picture:
    """`most_things` is the game's most units, twice, and its most projectiles."""
    tally, carries = scenery.tally, scenery.carries
    is_tally_secret, has_maze = scenery.is_tally_secret, scenery.has_maze

    @rule
    def sketch(state: Record, config: Record, sheet: Record) -> None:
        if has_maze:
            for row in range(SIZE):
                put(sheet, WALLS, LEFT - 0.5, TOP + row).amount = state.walls[row]
        put(sheet, CLOCK, 0, 0).amount = state.time
        for side in range(SIDES):
            mark = put(sheet, TALLY + side, 0, 0)
            mark.amount, mark.hidden = tally(state, side), view_bit(1 - side) * is_tally_secret
            if not has_maze:
                sketch_fog(state, config, side, sheet)
        for are_buildings in (True, False):
            for owner in range(len(state.army_size)):
                for number in army(state, owner):
                    if config.types[state.units[number].kind].is_building == are_buildings:
                        sketch_unit(state, config, number, carries(state, number), sheet)
        sketch_work(state, config, sheet)
        sketch_shots(state, config, sheet)

    return Picture(
        backdrop=_map(scenery),
        stamps=[*_furniture(scenery), *_units(kinds, scenery)],
        sketch=sketch,
        most_marks=most_things + (SIDES + 1) * (SIZE + 1),
        views=() if has_maze else tuple(f"{name}'s view" for name in SIDE_COLOURS),
        frame_time=FRAME_TICKS,
    )


@rule(inline=True)
def view_bit(side: int) -> int:
    return 2 << side


@rule
def sketch_fog(state: Record, config: Record, side: int, sheet: Record) -> None:
    """One mark for each row, with a bit for each cell that no unit of `side` has in sight."""
    first = sheet.count
    for row in range(SIZE):
        mark = put(sheet, FOGGED, LEFT - 0.5, TOP + row)
        mark.hidden = _ALL_VIEWS ^ view_bit(side)
        mark.amount = _ALL_CELLS if state.seats[side].player.fow else 0
    for number in army(state, side):
        unit = state.units[number]
        column, middle, sight = line_of(unit.x), line_of(unit.y), int(config.types[unit.kind].sight)
        for row in range(max(middle - sight, 0), min(middle + sight + 1, SIZE)):
            reach = sight - abs(row - middle)
            seen = (2 << min(column + reach, SIZE)) - (1 << max(column - reach, 0))
            mark = sheet.marks[first + row]
            mark.amount = int(mark.amount) & ~seen


@rule
def sketch_unit(state: Record, config: Record, number: int, carries: bool, sheet: Record) -> None:
    unit = state.units[number]
    command, look = unit.command, int(unit.kind) * _OWNERS + int(unit.owner)
    stamp = FIRST_UNIT + 2 * (look * _ORDERS + int(command.order)) + int(carries)
    mark = put(sheet, stamp, LEFT + unit.x, TOP + unit.y)
    mark.key, mark.amount, mark.u, mark.v = unit.serial, unit.hp / unit.full_hp, mark.x, mark.y
    goal = command.home if has_load(state, number) else command.target
    if goal != NONE:
        mark.u, mark.v = LEFT + state.units[goal].x, TOP + state.units[goal].y
    elif has_site(config, unit):
        mark.u, mark.v = LEFT + command.x, TOP + command.y
    mark.hidden = hidden_from(state, config, unit)


@rule(inline=True)
def has_site(config: Record, unit: Record) -> bool:
    order, is_building = unit.command.order, config.types[unit.kind].is_building
    return order == Order.MOVE or (order == Order.BUILD and not is_building)


@rule(inline=True)
def hidden_from(state: Record, config: Record, unit: Record) -> int:
    views = 0
    for side in range(SIDES):
        views |= 0 if is_shown(state, config, side, unit) else view_bit(side)
    return views


@rule
def sketch_work(state: Record, config: Record, sheet: Record) -> None:
    """A gauge under whatever is being built, which only its owner knows of."""
    for number in state.busy[: state.busy_count]:
        unit = state.units[number]
        if unit.command.order == Order.BUILD and unit.stage == Stage.WORKING:
            mark = put(sheet, PROGRESS, LEFT + unit.x, TOP + unit.y)
            if has_site(config, unit):
                mark.x, mark.y = LEFT + unit.command.x, TOP + unit.command.y
            ticks = max(config.types[unit.kind].build_ticks, 1)
            mark.amount = min((state.tick - unit.waiting_since) / ticks, 1.0)
            mark.hidden = view_bit(1 - int(unit.owner))


@rule
def sketch_shots(state: Record, config: Record, sheet: Record) -> None:
    """A shot shows where its target does, and trails away from it."""
    for shot in state.projectiles[: state.projectile_count]:
        if shot.target != NONE:
            target, mark = state.units[shot.target], put(sheet, SHOT, LEFT + shot.x, TOP + shot.y)
            right, down = shot.x - target.x, shot.y - target.y
            share = _STREAK / max((right * right + down * down) ** 0.5, _STREAK)
            mark.u, mark.v = mark.x + share * right, mark.y + share * down
            mark.hidden = hidden_from(state, config, target)


def _map(scenery: Scenery) -> Canvas:
    canvas = Canvas(WIDTH, HEIGHT, PAPER, sides=SIDE_COLOURS, pace=100)
    left, top = LEFT - 0.5, TOP - 0.5
    canvas.box(left, top, SIZE, SIZE, GROUND)
    for line in range(SIZE + 1):
        canvas.line(left, top + line, left + SIZE, top + line, colour=GRID, thickness=0.035)
        canvas.line(left + line, top, left + line, top + SIZE, colour=GRID, thickness=0.035)
    for action in range(SIZE * SIZE * scenery.has_maze):
        canvas.spot(action, LEFT + action // SIZE, TOP + action % SIZE, 0.5)
    return canvas


def _furniture(scenery: Scenery) -> list[Stamp]:
    walls, fog, clock, shot, progress, *tallies = stamps = [Stamp() for _ in range(FIRST_UNIT)]
    walls.cells(-0.5, 0.5, WALL)
    fog.cells(-0.5, 0.5, FOG)
    clock.number(WIDTH / 2, 1.1, "tick {}", SOFT_INK, 0.66)
    shot.link(f"{INK}90", 0.07)
    shot.disc(0, 0, 0.09, INK)
    progress.bar((-0.45, 0.68, 0.45, 0.81), GOLD)
    for side, (stamp, text) in enumerate(zip(tallies, scenery.tally_texts, strict=True)):
        x = WIDTH / 2 + (2 * side - 1) * (SIZE / 2 - 2.4)
        stamp.box(x - 2.4, 0.55, 4.8, 1.1, LIVERIES[side].main, 0.55)
        stamp.number(x, 1.1, text, figures.WHITE, 0.66)
    return stamps


def _units(kinds: tuple[str, ...], scenery: Scenery) -> list[Stamp]:
    stamps = []
    for kind, owner, order, carries in itertools.product(kinds, range(_OWNERS), Order, (0, 1)):
        (figure, top), livery = FIGURES[kind], LIVERIES[owner]
        stamps.append(stamp := Stamp(name=kind, seat=owner))
        if order != Order.IDLE and kind != "ATTACKER":  # They all march on the one base.
            stamp.link(ORDER_COLOURS.get(order, f"{livery.main}80"), 0.055)
        figure(stamp, livery)
        if carries:
            scenery.burden(stamp)
        health = GOLD if kind == "PILE" else HEALTH
        stamp.bar((-0.4, -top - 0.22, 0.4, -top - 0.09), health, when_full=False)
    return stamps
