"""The compact observation: counts and distances, each scaled to about 0..1.

It holds only what the player may see: its own units and stock, the clock, and enemies out of the
fog. Even whether a unit's target or last damager is still alive is left out. Positions are
mirrored so that the player's base lies toward (0, 0).
"""

import math
from enum import IntEnum

import numpy as np

from playout.games.layout import Observation
from playout.games.rts.fog import is_shown
from playout.games.rts.mini.tables import Kind, is_troop, price
from playout.games.rts.world import NONE, SIZE, Order, army, gap, oldest
from playout.games.rule import Record, rule

# fmt: off
Feature = IntEnum("Feature", [  # type: ignore[misc]
    "CLOCK", "OPENING", "STOCK", "AFFORDS_WORKER", "AFFORDS_TROOP", "AFFORDS_BARRACKS",
    "BASE_HP", "BASE_X", "BASE_Y", "BASE_BUSY", "PILE_HP", "PILE_DISTANCE",
    "BARRACKS", "IDLE_BARRACKS", "BARRACKS_ORDERED", "MELEE_ORDERED", "RANGED_ORDERED",
    "WORKERS", "WORKERS_HP", "WORKERS_IDLE", "WORKERS_ATTACKING", "WORKERS_AWAY", "ANY_WORKERS",
    "MELEE", "MELEE_HP", "MELEE_IDLE", "MELEE_ATTACKING", "MELEE_AWAY", "ANY_MELEE",
    "RANGED", "RANGED_HP", "RANGED_IDLE", "RANGED_ATTACKING", "RANGED_AWAY", "ANY_RANGED",
    "RANGED_FLEEING", "TROOPS_FIRING", "TROOPS_ON_BUILDINGS",
    "ENEMY_WORKERS", "ENEMY_WORKERS_HP", "ENEMY_WORKERS_NEAR_BASE",
    "ENEMY_WORKERS_NEAR_MELEE", "ENEMY_WORKERS_NEAR_RANGED",
    "ENEMY_MELEE", "ENEMY_MELEE_HP", "ENEMY_MELEE_NEAR_BASE",
    "ENEMY_MELEE_NEAR_MELEE", "ENEMY_MELEE_NEAR_RANGED",
    "ENEMY_RANGED", "ENEMY_RANGED_HP", "ENEMY_RANGED_NEAR_BASE",
    "ENEMY_RANGED_NEAR_MELEE", "ENEMY_RANGED_NEAR_RANGED",
    "ENEMY_BARRACKS", "ENEMY_BASE", "ENEMY_BASE_HP", "ENEMY_PILE_HP",
], start=0)
# fmt: on

FEATURES = Observation((len(Feature),), "f4", low=0)


@rule
def observe_features(state: Record, seat: int, out: np.ndarray, config: Record) -> None:
    out[0] = state.tick
