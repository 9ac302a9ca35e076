"""The records of an RTS game: its units, their orders, and the table of unit types."""

from enum import IntEnum

import numpy as np

from playout.games.records import record
from playout.games.rule import Record, rule

SIZE = 20
"""The map has SIZE x SIZE cells, whose centres are the whole-number points."""
CELLS = SIZE * SIZE
SIDES = 2
NEUTRAL, OWNERS = SIDES, SIDES + 1
NONE = -1
"""No unit, or no cell."""
JAM_TICKS = 30


class Order(IntEnum):
    IDLE = 0
    MOVE = 1
    ATTACK = 2
    GATHER = 3
    BUILD = 4
    REACH = 5  # Go to a unit. What happens there is up to the game.


UNIT_TYPE = record(
    speed="f8",
    cost="i4",
    hp="i4",
    defence="i4",
    attack="i4",
    range="i4",
    cooldown="i4",
    sight="i4",
    build_ticks="i4",  # How long this type takes to build anything.
    is_building="?",
    takes=("?", len(Order)),  # The orders that it accepts.
)

COMMAND = record(
    x="f4",  # Where to move or build.
    y="f4",
    target="i2",  # Whom to attack or reach, or the pile to gather from.
    home="i2",  # The base that a gatherer carries to.
    order="i1",
    product="i1",
)

ROUTE = record(planned_at="i4", start="i2", goal="i2", waypoint="i2")

UNIT = record(
    x="f8",
    y="f8",
    speed="f8",  # This, `attack` and `full_hp` begin as its type's.
    command=COMMAND,
    route=ROUTE,
    hp="i4",
    full_hp="i4",
    attack="i4",
    born_at="i4",
    serial="i4",  # Counts creations, so it tells which of two units is older.
    ordered_at="i4",
    struck_at="i4",
    waiting_since="i4",  # When mining or building began.
    last_damager="i2",  # Of a dead unit, its killer.
    kind="i1",
    owner="i1",
    stage="i1",  # Progress through a gather or build order.
    exists="?",
    was_sighted="?",  # By the enemy.
)

PROJECTILE = record(x="f8", y="f8", target="i2", shooter="i2", attack="i4")
RETALIATION = record(unit="i2", target="i2")


class Effect(IntEnum):
    MOVE = 0
    HIT = 1
    STRIKE = 2  # Starts the cooldown.
    HARVEST = 3
    CREATE = 4
    ARRIVE = 5


EFFECT = record(x="f8", y="f8", amount="i4", unit="i2", source="i2", kind="i1", product="i1")

BODY_BLOCK = 32
"""Bodies are tested in whole blocks of this many. A game's most units are a multiple of it."""


def config_fields(kinds: int) -> dict[str, object]:
    """Return the fields that the engine needs in a game's config."""
    return {
        "max_tick": "i4",
        "pause_every": "i4",  # Above 0, a step also ends at each multiple of this, for a picture.
        "types": (UNIT_TYPE, kinds),
    }


def world_fields(
    kinds: int, max_units: int, max_projectiles: int, *, has_maze: bool = False
) -> dict[str, object]:
    """Return the fields that the engine needs in a game's state."""
    maze_cells = CELLS if has_maze else 1
    by_kind = ("i2", kinds)
    memory = record(last_sighting="i4", sighted=by_kind, seen_dying=by_kind, lost=by_kind)
    return {
        "tick": "i4",  # The next tick to be played.
        "stock": ("i4", SIDES),
        "created": "i4",
        "army_size": ("i2", OWNERS),
        "busy_count": "i2",
        "projectile_count": "i2",
        "retaliation_count": "i2",
        "recent_blocks": "i4",  # The sum of `blocks`.
        "blocks": ("i2", JAM_TICKS),  # Blocked steps in each recent tick.
        "walls": ("i4", SIZE),  # Bit x of row y.
        "memories": (memory, SIDES),  # What each side has witnessed.
        "armies": ("i2", (OWNERS, max_units)),  # Each side's units, oldest first.
        "busy": ("i2", max_units),  # Units with an order, in the sequence that they run.
        "retaliations": (RETALIATION, max_units),
        "units": (UNIT, max_units),
        "projectiles": (PROJECTILE, max_projectiles),
        # For a maze with one goal; see `paths.survey`.
        "steps_to_goal": ("i2", maze_cells),
        "onward": ("i2", maze_cells),  # A neighbour that is a step nearer.
        "is_open_ground": ("?", maze_cells),
        "shared_routes": (ROUTE, maze_cells),
    }


def scratch_fields(max_units: int, max_projectiles: int) -> dict[str, object]:
    """Return the fields that the engine needs in a game's scratch."""
    # In one tick a unit's order and each retaliation raise two effects at most, a projectile one.
    max_effects = 4 * max_units + max_projectiles
    return {
        "effect_count": "i4",
        "orders_ended": "?",
        "bodies_end": "u4",
        "fallen_count": "i4",
        "fallen": ("i2", max_units),  # Destroyed in this tick; their records can still be read.
        "targets": ("i2", max_units),
        "command": COMMAND,
        "plans": (COMMAND, max_units),  # What each unit will be ordered at the end of a decision.
        "body_x": ("f4", max_units),
        "body_y": ("f4", max_units),
        "effects": (EFFECT, max_effects),
        "came_from": ("i2", CELLS),
        "distance": ("i2", CELLS),
        "frontier": ("i8", 2 * CELLS),  # A* shortens its way to a cell once at most.
    }


@rule(inline=True)
def army(state: Record, side: int) -> np.ndarray:
    """Return the numbers of a side's units, oldest first."""
    return state.armies[side, : state.army_size[side]]


@rule(inline=True)
def squared_distance(x: float, y: float, other_x: float, other_y: float) -> float:
    return (x - other_x) * (x - other_x) + (y - other_y) * (y - other_y)


@rule(inline=True)
def gap(one: Record, other: Record) -> float:
    """Return the squared distance between two things that have a position."""
    return squared_distance(one.x, one.y, other.x, other.y)


@rule(inline=True)
def oldest(state: Record, side: int, kind: int) -> int:
    for number in army(state, side):
        if state.units[number].kind == kind:
            return number
    return NONE


@rule(inline=True)
def count(state: Record, side: int, kind: int) -> int:
    total = 0
    for number in army(state, side):
        total += state.units[number].kind == kind
    return total
