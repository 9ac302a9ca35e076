"""What the compact observations are made of."""

import math

from playout.games.rts.world import gap
from playout.games.rule import Record, rule

UNIT_SHARE = 0.25  # What one unit adds to a count.
NEARNESS_RANGE = 8.0


def numbers(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "f4")


@rule(inline=True)
def nearness(one: Record, other: Record) -> float:
    """Return 1 at no distance, falling to 0 at NEARNESS_RANGE."""
    return max(0.0, 1.0 - math.sqrt(gap(one, other)) / NEARNESS_RANGE)
