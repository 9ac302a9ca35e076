"""The records of a world, and the numbers of its two rule sets."""

import math
from enum import IntEnum

import numpy as np

from playout.games.records import filled, record

SIZE = 80
SIGHT = 7
WINDOW = 2 * SIGHT + 1
FIRST, LAST = 9, 70
"""The ring of grass. The lava beyond it is wider than SIGHT + 1, so no window leaves the map."""
IN_VIEW = 32
"""The most agents that one sees, itself included."""
MAX_AGENTS = 1024
MAX_POPULATIONS = 64
MAX_CROWD = 8
"""A tile's count of agents stops here."""
TOP_LEVEL = 98
FREEZE_TICKS = 3
REGROWTH_CHANCE = 0.025


class Tile(IntEnum):
    LAVA = 0
    WATER = 1
    GRASS = 2
    SCRUB = 3
    FOREST = 4
    STONE = 5


class Skill(IntEnum):
    """The first three are also the styles of attack. Style k has range k + 1."""

    MELEE = 0
    RANGED = 1
    MAGE = 2
    DEFENSE = 3
    CONSTITUTION = 4
    HUNTING = 5
    FISHING = 6


STYLES, SKILLS = 3, len(Skill)
MOVE, ATTACK = 0, 1
"""The two choices of an action."""
STEPS = np.array([(-1, 0), (1, 0), (0, 1), (0, -1)])
"""North, south, east and west, as (row, column)."""

BODY = record(
    age="i4",
    row="u1",
    column="u1",
    food="u1",
    water="u1",
    health="u1",
    immunity="u1",
    freeze="u1",
    damage="u1",  # From this tick's last hit.
    population="u1",
)
TRAINING = record(level=("u1", SKILLS), experience=("i4", SKILLS))
VIEW = record(
    count="u1",
    in_range=("u1", STYLES),  # How many of the first rows each style reaches.
    seats=("u2", IN_VIEW),  # Itself, then the nearest first, and the older of two as near.
)
TRAIL = record(explored="i4", rows=("u8", 64))  # One bit for each tile that can be stepped on.
MEMORY = record(shore_row="u1", shore_column="u1", heading="u1")  # Of a script.

CONFIG = record(
    has_skills="?",
    spawn_rate="f8",
    waste_penalty="f8",
    max_tick="i8",
    map="i8",
    immunity="i4",
    first_level=("u1", SKILLS),
    damage=("u1", (STYLES, TOP_LEVEL + 1)),
    experience=("i4", TOP_LEVEL + 1),  # The total that each level needs.
)

WORDS = MAX_AGENTS // 64
SCRATCH = record(
    heights=("f8", (SIZE, SIZE)),
    turns=("u2", MAX_AGENTS),
    next_seat=("i4", MAX_POPULATIONS),
    up_to_row=("u8", (SIZE, WORDS)),  # Sets of agents, with one bit for each place in `living`.
    up_to_column=("u8", (SIZE, WORDS)),
    inner=("u8", WORDS),
    rings=(record(bits="u8", first="u2", radius="u1"), (SIGHT + 1) * WORDS),
    distance=("i2", (WINDOW, WINDOW)),
    first_step=("u1", (WINDOW, WINDOW)),
    frontier=("u1", (WINDOW * WINDOW, 2)),
)


def state_of(cap: int, populations: int) -> np.dtype:
    return record(
        tiles=("u1", (SIZE, SIZE)),
        crowd=("u1", (SIZE, SIZE)),
        scrub_count="i4",
        scrub=("u1", ((LAST - FIRST - 1) ** 2, 2)),  # Room for the whole interior.
        head_count="i4",
        living=("u2", (cap,)),  # Seats, oldest first.
        spawn_credit="f8",
        bodies=(BODY, (cap,)),
        views=(VIEW, (cap,)),
        training=(TRAINING, (cap,)),
        trails=(TRAIL, (cap,)),
        memories=(MEMORY, (cap,)),
        visits=("u4", (populations, SIZE, SIZE)),
    )


def experience_table() -> list[int]:
    """Return the total experience that each level needs, from level 0."""
    steps = [math.floor(k + 300 * 2 ** (k / 7)) for k in range(1, TOP_LEVEL)]
    return [0, 0, *(np.cumsum(steps) // 4).tolist()]


def config_of(rules: str, **options: float) -> np.record:
    """Classic is Skills at fixed levels: its bars are those of Hunting and Fishing at 32."""
    levels, has_skills = np.arange(TOP_LEVEL + 1), rules == "skills"
    growing = [base + gain * levels // 99 for base, gain in ((5, 45), (3, 32), (1, 24))]
    bar = 10 if has_skills else 32
    return filled(
        CONFIG,
        has_skills=has_skills,
        immunity=10 if has_skills else 15,
        first_level=[1, 1, 1, 1, 10, bar, bar],
        damage=growing if has_skills else [[10], [2], [1]],
        experience=experience_table(),
        **options,
    )
