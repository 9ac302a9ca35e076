"""Who sees whom, and what an agent observes and may do."""

import functools

import numpy as np

from playout.games.action_tree import ActionTree, Facing
from playout.games.entities import Amount, Grid, Label, Roster, entities
from playout.games.layout import Role
from playout.games.mmo.world import (
    FREEZE_TICKS,
    IN_VIEW,
    MAX_CROWD,
    SIGHT,
    SIZE,
    STEPS,
    STYLES,
    TOP_LEVEL,
    WINDOW,
    Skill,
    Tile,
    config_of,
)
from playout.games.rule import Record, rule

MAX_AGE = 255
"""An older agent is seen as this old."""

_ONE = np.uint64(1)
_DE_BRUIJN = 0x03F79D71B4CB0A89
_BIT_OF_HASH = np.argsort([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(64)]).astype("u1")
_MOVES = len(STEPS)


@functools.cache
def role_of(rules: str, attacks: bool) -> Role:
    config = config_of(rules)
    top = [TOP_LEVEL] * len(Skill) if config.has_skills else config.first_level.tolist()
    tiles = Grid("tile", WINDOW, WINDOW, kind=Label(0, int(max(Tile))), crowd=Amount(0, MAX_CROWD))
    agents = Roster(
        "agent",
        IN_VIEW,
        is_self=Label(0, 1),
        is_kin=Label(0, 1),
        row=Label(-SIGHT, SIGHT),
        column=Label(-SIGHT, SIGHT),
        food=Amount(0, top[Skill.HUNTING]),
        water=Amount(0, top[Skill.FISHING]),
        health=Amount(0, top[Skill.CONSTITUTION]),
        immunity=Amount(0, int(config.immunity)),
        freeze=Amount(0, FREEZE_TICKS),
        damage=Amount(0, int(config.damage.max())),
        age=Amount(0, MAX_AGE),
    )
    tree = ActionTree(
        move={"north": Facing.UP, "south": Facing.DOWN, "east": Facing.RIGHT, "west": Facing.LEFT},
        attack=dict.fromkeys(["melee", "ranged", "mage"], agents) if attacks else ["none"],
    )
    return Role(entities(tiles, agents), tree, observe, legal if attacks else None)


@rule
def survey(state: Record, scratch: Record) -> None:
    """Count the agents on each tile, and list for each agent those that it sees."""
    words = (state.head_count + 63) // 64
    up_to_row, up_to_column, crowd = scratch.up_to_row, scratch.up_to_column, state.crowd
    for line in range(SIZE):
        for column in range(SIZE):
            crowd[line, column] = 0
    for word in range(words):
        for line in range(SIZE):
            up_to_row[line, word] = up_to_column[line, word] = 0
    for place in range(state.head_count):
        body, bit = state.bodies[state.living[place]], _ONE << np.uint64(place & 63)
        crowd[body.row, body.column] = min(crowd[body.row, body.column] + 1, MAX_CROWD)
        up_to_row[body.row, place >> 6] |= bit
        up_to_column[body.column, place >> 6] |= bit
    for line in range(1, SIZE):
        for word in range(words):
            up_to_row[line, word] |= up_to_row[line - 1, word]
            up_to_column[line, word] |= up_to_column[line - 1, word]
    for place in range(state.head_count):
        state.overflows += not list_neighbours(state, place, words, scratch)
    state.overflows = min(state.overflows, 2**30)


@rule(inline=True)
def list_neighbours(state: Record, place: int, words: int, scratch: Record) -> bool:
    """Fill a view ring by ring, and say whether all fitted. It avoids branches, for speed."""
    seat = state.living[place]
    view, rings = state.views[seat], scratch.rings
    filled = find_rings(state.bodies[seat], place, words, scratch)
    view.seats[0] = seat
    count, at = 1, np.uint64(0)
    melee = ranged = mage = 1
    while (at < filled) & (count < IN_VIEW):
        bits, radius = rings[at].bits, rings[at].radius
        view.seats[np.uint64(count)] = state.living[np.uint64(rings[at].first + lowest_bit(bits))]
        count += 1
        melee, ranged, mage = melee + (radius <= 1), ranged + (radius <= 2), mage + (radius <= 3)
        bits &= bits - _ONE
        rings[at].bits = bits
        at += np.uint64(bits == 0)
    view.count = count
    view.in_range[0], view.in_range[1], view.in_range[2] = melee, ranged, mage
    return bool(at == filled)


@rule(inline=True)
def find_rings(body: Record, place: int, words: int, scratch: Record) -> np.uint64:
    """List the sets of agents at each distance, leaving out the empty ones. Return how many.

    The agents in a square are those in both a band of rows and a band of columns. As their bits
    are in order of birth, nothing has to be sorted.
    """
    rows, columns, inner = scratch.up_to_row, scratch.up_to_column, scratch.inner
    for word in range(words):
        inner[word] = 0
    inner[place >> 6] = _ONE << np.uint64(place & 63)
    filled = np.uint64(0)
    for radius in range(SIGHT + 1):
        above, bottom = np.uint64(body.row - radius - 1), np.uint64(body.row + radius)
        before, right = np.uint64(body.column - radius - 1), np.uint64(body.column + radius)
        for word in range(words):
            square = rows[bottom, word] ^ rows[above, word]
            square &= columns[right, word] ^ columns[before, word]
            ring, bits = scratch.rings[filled], square ^ inner[word]
            ring.bits, ring.first, ring.radius, inner[word] = bits, 64 * word, radius, square
            filled += np.uint64(bits != 0)
        if filled >= IN_VIEW:  # Each holds at least one.
            break
    return filled


@rule(inline=True)
def see_only_itself(view: Record, seat: int) -> None:
    view.seats[0], view.count = seat, 1
    for style in range(STYLES):
        view.in_range[style] = 1


@rule(inline=True)
def lowest_bit(bits: np.uint64) -> int:
    return _BIT_OF_HASH[(bits & (~bits + _ONE)) * np.uint64(_DE_BRUIJN) >> np.uint64(58)]


@rule
def observe(state: Record, seat: int, out: Record) -> None:
    own, view = state.bodies[seat], state.views[seat]
    own_row, own_column, own_population = own.row, own.column, own.population
    top, left = np.uint64(own_row - SIGHT), np.uint64(own_column - SIGHT)
    for row in range(WINDOW):
        copy_line(state.tiles[top + np.uint64(row)], left, out.tile.kind[row])
        copy_line(state.crowd[top + np.uint64(row)], left, out.tile.crowd[row])
    agent = out.agent
    agent.is_self[0] = 1
    for row in range(view.count):
        body = state.bodies[view.seats[row]]
        agent.present[row] = 1
        agent.is_kin[row] = body.population == own_population
        agent.row[row] = np.int64(body.row) - np.int64(own_row)
        agent.column[row] = np.int64(body.column) - np.int64(own_column)
        agent.food[row], agent.water[row], agent.health[row] = body.food, body.water, body.health
        agent.immunity[row], agent.freeze[row] = body.immunity, body.freeze
        agent.damage[row], agent.age[row] = body.damage, min(body.age, MAX_AGE)


@rule(inline=True)
def copy_line(line: np.ndarray, left: np.uint64, out: np.ndarray) -> None:
    """Copy a window's width as two overlapping words, each of which compiles to one move."""
    for first in (0, WINDOW - 8):
        word = np.uint64(0)
        for byte in range(8):
            word |= np.uint64(line[left + np.uint64(first + byte)]) << np.uint64(8 * byte)
        for byte in range(8):
            out[first + byte] = word >> np.uint64(8 * byte)


@rule
def legal(state: Record, seat: int, mask: np.ndarray) -> None:
    """Any step may be tried, and each style may point at whoever is listed within its range."""
    for direction in range(_MOVES):
        mask[direction] = True
    for style in range(STYLES):
        in_range = state.views[seat].in_range[style]
        for row in range(IN_VIEW):
            mask[_MOVES + style * IN_VIEW + row] = row < in_range
