"""What one agent does and suffers in a tick: upkeep, an attack and a move."""

import numpy as np

from playout.games.mmo.terrain import harvest, is_blocked, is_shore
from playout.games.mmo.world import (
    FIRST,
    FREEZE_TICKS,
    IN_VIEW,
    STEPS,
    STYLES,
    TOP_LEVEL,
    Skill,
)
from playout.games.random import chance
from playout.games.rule import Record, rule
from playout.games.seats import earn

MAGE, DEFENSE, CONSTITUTION = Skill.MAGE.value, Skill.DEFENSE.value, Skill.CONSTITUTION.value
HUNTING, FISHING = Skill.HUNTING.value, Skill.FISHING.value

_CLASSIC_MEAL = 5
_FORAGING_EXPERIENCE, _BODY_EXPERIENCE, _COMBAT_EXPERIENCE = 10, 20, 40


@rule(inline=True)
def keep_up(state: Record, seat: int, config: Record) -> None:
    body, training = state.bodies[seat], state.training[seat]
    body.freeze, body.immunity = max(body.freeze - 1, 0), max(body.immunity - 1, 0)
    body.damage = 0
    body.age += 1
    if config.has_skills:
        drain(body)
    if harvest(state, body.row, body.column):
        wasted = max(body.food + serving(training, HUNTING, config) - training.level[HUNTING], 0)
        earn(state, seat, -config.waste_penalty * wasted)
        body.food = refilled(body.food, training, HUNTING, config)
    if is_shore(state.tiles, body.row, body.column):
        body.water = refilled(body.water, training, FISHING, config)
    level = training.level
    is_thriving = (body.food > level[HUNTING] // 2) & (body.water > level[FISHING] // 2)
    body.health = min(body.health + is_thriving * (level[CONSTITUTION] // 10), level[CONSTITUTION])
    if not config.has_skills:
        drain(body)
    body.health = max(body.health - (body.food == 0) - (body.water == 0), 0)


@rule(inline=True)
def drain(body: Record) -> None:
    body.food, body.water = max(body.food - 1, 0), max(body.water - 1, 0)


@rule(inline=True)
def serving(training: Record, skill: int, config: Record) -> int:
    return training.level[skill] // 2 if config.has_skills else _CLASSIC_MEAL


@rule(inline=True)
def refilled(bar: int, training: Record, skill: int, config: Record) -> int:
    """Return a bar after one meal or drink."""
    fuller = min(bar + serving(training, skill, config), training.level[skill])
    practise(training, skill, _FORAGING_EXPERIENCE * (fuller - bar), config)
    return fuller


@rule(inline=True)
def practise(training: Record, skill: int, gain: int | np.int64, config: Record) -> None:
    """Each life begins with the experience of its first levels. Classic has no others."""
    if not config.has_skills:
        return
    total = min(training.experience[skill] + gain, config.experience[TOP_LEVEL])
    training.experience[skill] = total
    level = np.int64(training.level[skill])
    while level < TOP_LEVEL and total >= config.experience[level + 1]:
        level += 1
    training.level[skill] = level


@rule
def attack(state: Record, seat: int, choice: int, config: Record) -> None:
    """Strike at a row of the agent's own list. Itself, or a row out of range, means no attack."""
    style, row = choice // IN_VIEW, choice % IN_VIEW
    view = state.views[seat]
    if not (0 <= style < STYLES and 0 < row < view.in_range[style]):
        return
    target = view.seats[row]
    attacker, victim = state.bodies[seat], state.bodies[target]
    own, theirs = state.training[seat], state.training[target]
    if victim.immunity > 0:
        return
    lead = np.int64(own.level[style]) - np.int64(theirs.level[DEFENSE])
    if config.has_skills and not chance(state.rng, 0.5 + lead / 200):
        return
    damage = np.int64(config.damage[style, own.level[style]])
    victim.damage, victim.health = damage, max(victim.health - damage, 0)
    victim.food, victim.water = max(victim.food - damage, 0), max(victim.water - damage, 0)
    attacker.food = min(attacker.food + damage, own.level[HUNTING])
    attacker.water = min(attacker.water + damage, own.level[FISHING])
    if style == MAGE:
        victim.freeze = FREEZE_TICKS
    practise(own, style, _COMBAT_EXPERIENCE * damage, config)
    practise(theirs, DEFENSE, _COMBAT_EXPERIENCE * damage, config)
    practise(own, CONSTITUTION, _BODY_EXPERIENCE * damage, config)
    practise(theirs, CONSTITUTION, _BODY_EXPERIENCE * damage, config)


@rule(inline=True)
def move(state: Record, seat: int, direction: int) -> None:
    body = state.bodies[seat]
    down, right = STEPS[direction & 3, 0], STEPS[direction & 3, 1]
    goes = (body.freeze == 0) & (not is_blocked(state.tiles[body.row + down, body.column + right]))
    body.row += goes * down
    body.column += goes * right
    leave_trace(state, seat)


@rule(inline=True)
def leave_trace(state: Record, seat: int) -> None:
    """Count the visit for the agent's population, and the tile for its life if it is a new one."""
    body, trail = state.bodies[seat], state.trails[seat]
    state.visits[body.population, body.row, body.column] += 1
    row, bit = body.row - (FIRST - 1), np.uint64(1) << np.uint64(body.column - (FIRST - 1))
    trail.explored += trail.rows[row] & bit == 0
    trail.rows[row] |= bit
