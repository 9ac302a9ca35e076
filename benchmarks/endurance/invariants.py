"""What must hold of each compiled game between two steps, worked out afresh from its state."""

from playout import rule
from playout.games import cartpole, connect_four
from playout.games.go import board as go
from playout.games.go.laws import Ko
from playout.games.mmo import world as mmo
from playout.games.rts.flag import tables as flag
from playout.games.rts.mini import tables as mini
from playout.games.rts.tower import tables as tower
from playout.games.rts.world import NEUTRAL, NONE, OWNERS, SIDES, SIZE, Order, army, count, gap


@rule
def of_cartpole(state, config, work):
    assert abs(state.x) <= cartpole.MAX_X, "the cart is off the track"
    assert abs(state.angle) <= cartpole.MAX_ANGLE, "the pole has fallen"
    assert state.time < config.max_steps, "the time is up"


@rule
def of_connect_four(state, config, work):
    lead = discs = 0
    for column in range(connect_four.COLUMNS):
        for row in range(connect_four.ROWS):
            disc = state.board[row, column]
            assert (disc != 0) == (row < state.heights[column]), "a disc floats"
            lead, discs = lead + int(disc == 1) - int(disc == 2), discs + int(disc != 0)
    assert lead == state.mover and discs == state.time, "the players did not take turns"
    for line in range(len(connect_four.LINES)):
        shared = 3
        for place in range(connect_four.WINNING_LINE):
            cell = connect_four.LINES[line, place]
            shared &= state.board[cell[0], cell[1]]
        assert shared == 0, "the game goes on after four in a line"


@rule
def of_go(state, config, work):
    is_seen, key, empties = work[0], state.key, 0
    is_seen[: len(state.stones)] = 0
    for point in range(len(state.stones)):
        colour = state.stones[point]
        if colour == go.EMPTY:
            empties += 1
            place = state.place_among_empties[point]
            assert place < state.empty_count, "an empty point is not listed"
            assert state.empties[place] == point, "an empty point is not listed"
        elif colour != go.EDGE:
            key ^= go.STONE_KEYS[colour, point]
            if not is_seen[point]:
                flood_chain(state, point, is_seen, work[1])
    assert empties == state.empty_count and key == 0, "the board's count or key is wrong"
    assert state.move_count < config.max_moves and state.passes < 2, "the game is over"
    if config.ko == Ko.POSITIONAL and not state.passes:
        for move in range(state.move_count):
            assert state.keys[move] != state.key, "a board has come back"


@rule
def flood_chain(state, first, is_seen, stones):
    stones[0], is_seen[first], size, explored, contacts = first, 1, 1, 0, 0
    while explored < size:
        assert state.head[stones[explored]] == state.head[first], "a chain has two heads"
        for beside in go.neighbours(state, stones[explored]):
            contacts += state.stones[beside] == go.EMPTY
            if state.stones[beside] == state.stones[first] and not is_seen[beside]:
                stones[size], is_seen[beside], size = beside, 1, size + 1
        explored += 1
    chain = state.chains[state.head[first]]
    assert contacts > 0, "a chain has no liberty"
    assert chain.size == size and chain.contacts == contacts, "a chain is miscounted"


@rule
def of_mmo(state, config, work):
    alive = 0
    for seat in range(len(state.seats)):
        alive += state.seats[seat].alive
    assert alive == state.head_count and state.time < config.max_tick, "the heads are miscounted"
    elder = -1
    for seat in state.living[: state.head_count]:
        life, body, level = state.seats[seat], state.bodies[seat], state.training[seat].level
        assert life.alive and life.entity > elder, "the living are not listed by age"
        elder, tile = life.entity, state.tiles[body.row, body.column]
        assert mmo.Tile.GRASS <= tile <= mmo.Tile.FOREST, "an agent stands where none can"
        assert 0 < body.health <= level[mmo.Skill.CONSTITUTION.value], "health is out of range"
        assert body.food <= level[mmo.Skill.HUNTING.value], "food is out of range"
        assert body.water <= level[mmo.Skill.FISHING.value], "water is out of range"
        assert body.population == seat % len(state.visits), "a seat has a foreign population"
        view = state.views[seat]
        assert 0 < view.count <= mmo.IN_VIEW and view.seats[0] == seat, "a view lacks its owner"
        for other in view.seats[1 : view.count]:
            down = int(state.bodies[other].row) * 1.0 - body.row
            right = int(state.bodies[other].column) * 1.0 - body.column
            assert state.seats[other].alive and other != seat, "a view holds the dead"
            assert max(abs(down), abs(right)) <= mmo.SIGHT, "a view reaches too far"
    for place in range(state.scrub_count):
        tile = state.tiles[state.scrub[place, 0], state.scrub[place, 1]]
        assert tile == mmo.Tile.SCRUB, "what is to grow back is not scrub"


@rule
def of_any_rts(state, config):
    existing = listed = busy = 0
    for unit in state.units:
        existing += unit.exists
    for owner in range(OWNERS):
        elder = -1
        for number in army(state, owner):
            unit = state.units[number]
            assert unit.exists and unit.owner == owner, "an army holds a stranger"
            assert unit.serial > elder, "an army is not listed by age"
            elder, listed = unit.serial, listed + 1
            busy += unit.command.order != Order.IDLE
            of_a_unit(state, config, number)
    assert listed == existing and busy == state.busy_count, "the units are miscounted"
    for number in state.busy[: state.busy_count]:
        assert state.units[number].command.order != Order.IDLE, "an idle unit is listed as busy"
    for shot in state.projectiles[: state.projectile_count]:
        assert is_unit(state, shot.target) and is_unit(state, shot.shooter), "a shot is stale"
    blocks = 0
    for in_one_tick in state.blocks:
        blocks += in_one_tick
    assert blocks == state.recent_blocks, "the blocked steps are miscounted"
    assert min(state.stock[0], state.stock[1]) >= 0, "a side is in debt"
    assert state.tick <= config.max_tick, "the time is up"


@rule
def of_a_unit(state, config, number):
    unit = state.units[number]
    assert 0 < unit.hp <= unit.full_hp, "health is out of range"
    assert min(unit.x, unit.y) > -1.5 and max(unit.x, unit.y) < SIZE - 0.5, "a unit is off the map"
    for named in (unit.last_damager, unit.command.target, unit.command.home):
        assert is_unit(state, named), "a unit refers to one that is gone"
    if not config.types[unit.kind].is_building:
        assert not state.walls[int(unit.y + 0.5)] >> int(unit.x + 0.5) & 1, "a unit is in a wall"
        for other in state.units[:number]:
            if other.exists and not config.types[other.kind].is_building:
                assert gap(unit, other) > 0.2499, "two bodies overlap"


@rule
def is_unit(state, number):
    return number == NONE or state.units[number].exists


@rule
def of_minirts(state, config, work):
    of_any_rts(state, config)
    first, second = count(state, 0, mini.Kind.BASE), count(state, 1, mini.Kind.BASE)
    assert (first > 0) == (second > 0), "a side has won"


@rule
def of_capture_flag(state, config, work):
    of_any_rts(state, config)
    assert state.army_size[NEUTRAL] + (state.carrier != NONE) <= 1, "there are two flags"
    assert is_unit(state, state.carrier), "the carrier is gone"
    for side in range(SIDES):
        assert count(state, side, flag.Kind.BASE) == 1, "a base is gone"
        assert count(state, side, flag.Kind.ATHLETE) <= flag.TEAM, "a team has grown"
        assert state.score[side] < flag.WINNING_SCORE, "a side has won"


@rule
def of_tower_defense(state, config, work):
    of_any_rts(state, config)
    towers = 0
    for site in state.sites:
        towers += site.has_tower
    assert towers == count(state, tower.DEFENDER, tower.Kind.TOWER), "the towers are miscounted"
    for side in range(SIDES):
        assert count(state, side, tower.Kind.BASE) == 1, "a base is gone"


INVARIANTS = {
    "cartpole": of_cartpole,
    "connect_four": of_connect_four,
    "go": of_go,
    "mmo": of_mmo,
    "minirts": of_minirts,
    "capture_flag": of_capture_flag,
    "tower_defense": of_tower_defense,
}
