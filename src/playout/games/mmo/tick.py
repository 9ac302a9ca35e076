"""The order of a tick, with its births and deaths."""

from playout.games.mmo.sight import see_only_itself, survey
from playout.games.mmo.survival import (
    CONSTITUTION,
    FISHING,
    HUNTING,
    attack,
    keep_up,
    leave_trace,
    move,
)
from playout.games.mmo.terrain import generate, regrow
from playout.games.mmo.world import ATTACK, FIRST, LAST, MOVE, SKILLS, Tile
from playout.games.random import derive, randint, random_bits
from playout.games.rule import Record, rule
from playout.games.seats import ask, die, earn, is_vacant, spawn_at, truncate

DEATH_REWARD = -1.0


@rule
def start(state: Record, config: Record, scratch: Record) -> None:
    key = random_bits(state.rng) if config.map < 0 else derive(config.map, 0)
    generate(state.tiles, key, scratch.heights)
    state.spawn_credit = max(1 - config.spawn_rate, 0.0)  # No world begins empty.
    admit(state, config, scratch)
    look_around(state, scratch)


@rule
def step(state: Record, config: Record, scratch: Record) -> None:
    """Attacks come before moves, so that the range that was observed is the true one."""
    turns, count = scratch.turns, state.head_count
    for place in range(count):  # A fresh shuffle: no seat and no age wins the contests.
        other = randint(state.rng, 0, place)
        turns[place] = turns[other]
        turns[other] = state.living[place]
    for turn in range(count):
        keep_up(state, turns[turn], config)
    for turn in range(count):
        attack(state, turns[turn], state.seats[turns[turn]].action[ATTACK], config)
    for turn in range(count):
        move(state, turns[turn], state.seats[turns[turn]].action[MOVE])
    bury(state)
    if state.time < config.max_tick:
        admit(state, config, scratch)
    else:
        truncate(state)
    regrow(state)
    look_around(state, scratch)


@rule
def bury(state: Record) -> None:
    survivors = 0
    for place in range(state.head_count):
        seat = state.living[place]
        body = state.bodies[seat]
        if body.health == 0 or state.tiles[body.row, body.column] == Tile.LAVA:
            earn(state, seat, DEATH_REWARD)
            die(state, seat)
            see_only_itself(state.views[seat], seat)
        else:
            state.living[survivors] = seat
            survivors += 1
    state.head_count = survivors


@rule
def admit(state: Record, config: Record, scratch: Record) -> None:
    """Make this tick's attempts to spawn. One whose population has no vacant seat is dropped."""
    populations = len(state.visits)
    usable = len(state.seats) // populations * populations
    for population in range(populations):
        scratch.next_seat[population] = population
    state.spawn_credit += config.spawn_rate
    while state.spawn_credit >= 1 - _ROUNDING:
        state.spawn_credit -= 1
        population = randint(state.rng, 0, populations - 1)
        seat = scratch.next_seat[population]
        while seat < usable and not is_vacant(state, seat):
            seat += populations
        scratch.next_seat[population] = seat
        if seat < usable:
            give_birth(state, seat, population, config)


_ROUNDING = 1e-9  # Ten times 0.1 is to make one attempt.


@rule
def give_birth(state: Record, seat: int, population: int, config: Record) -> None:
    spawn_at(state, seat, population)
    state.living[state.head_count] = seat
    state.head_count += 1
    body, training, trail = state.bodies[seat], state.training[seat], state.trails[seat]
    for skill in range(SKILLS):
        training.level[skill] = config.first_level[skill]
        training.experience[skill] = config.experience[config.first_level[skill]]
    body.food, body.water = training.level[HUNTING], training.level[FISHING]
    body.health, body.immunity = training.level[CONSTITUTION], config.immunity
    body.age = body.freeze = body.damage = 0
    body.population = population
    body.row, body.column = place_on_ring(randint(state.rng, 0, 4 * (LAST - FIRST) - 1))
    trail.explored = 0
    for row in range(len(trail.rows)):
        trail.rows[row] = 0
    leave_trace(state, seat)


@rule
def place_on_ring(number: int) -> tuple[int, int]:
    """Return the row and column of a tile of the ring, counted clockwise."""
    side, along = divmod(number, LAST - FIRST)
    if side < 2:
        return (FIRST, FIRST + along) if side == 0 else (FIRST + along, LAST)
    return (LAST, LAST - along) if side == 2 else (LAST - along, FIRST)


@rule(inline=True)
def look_around(state: Record, scratch: Record) -> None:
    survey(state, scratch)
    for place in range(state.head_count):
        ask(state, state.living[place])


@rule
def note(state: Record, seat: int, out: Record) -> None:
    out.explored = state.trails[seat].explored
