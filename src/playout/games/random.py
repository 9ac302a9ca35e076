"""The random generator of rules: SplitMix64, whose whole state is one integer in a record."""

from typing import Any

import numpy as np

from playout.games.records import record
from playout.games.rule import Record, rule

RNG = record(counter="u8")

_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


@rule(inline=True)
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@rule(inline=True)
def derive(key: Any, number: Any) -> Any:
    """Return a uint64 unrelated to that of any other pair. Outside rules, both can be arrays."""
    return scramble(scramble(np.uint64(key) + _GOLDEN_STEP) ^ np.uint64(number))


@rule(inline=True)
def random_bits(rng: Record) -> np.uint64:
    rng.counter += _GOLDEN_STEP
    return scramble(rng.counter)


@rule(inline=True)
def uniform(rng: Record, low: float, high: float) -> float:
    """Draw a number from `low` up to, but not including, `high`."""
    fraction = np.int64(random_bits(rng) >> np.uint64(11)) * 2.0**-53
    return low + (high - low) * fraction


@rule(inline=True)
def randint(rng: Record, low: int, high: int) -> int:
    """Draw a whole number from `low` to `high`, both included."""
    return low + int(uniform(rng, 0.0, 1.0) * (high - low + 1))


@rule(inline=True)
def chance(rng: Record, probability: float) -> bool:
    return uniform(rng, 0.0, 1.0) < probability
