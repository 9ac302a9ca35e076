"""A scripted opening: a script plays a player's first moves, for less and less of each episode."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.options import Fraction, Options, Range, option_types
from playout.games.players import Player
from playout.games.rule import rule

ARGS = "args"
"""ELF's way to write these keys: args=backup/AI_SIMPLE|start/500|decay/0.99."""


@dataclass(frozen=True, kw_only=True)
class Opening(Options):
    backup: str = ""
    """The script that plays the opening."""
    start: Annotated[int, Range(0, 1_000_000)] = 0
    """The longest opening, in the game's time unit. Each episode's is uniform up to this."""
    decay: Fraction = 1.0
    """After each episode of a game, its `start` is multiplied by this and rounded down."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.backup and not self.start:
            raise PlayoutError("backup needs a start above 0, or its script would never play.")
        if not self.backup and (self.start or self.decay != 1):
            raise PlayoutError("start and decay need a backup: the script that plays the opening.")


KEYS = frozenset({ARGS, *option_types(Opening)})


def with_args_as_keys(player: Player) -> Player:
    keys = dict(player.without({ARGS}).settings)
    for pair in filter(str.strip, str(dict(player.settings).get(ARGS, "")).split("|")):
        key, slash, value = (part.strip() for part in pair.partition("/"))
        if not slash or key not in option_types(Opening) or key in keys:
            raise PlayoutError(
                f"In the player '{player}': args takes backup/SCRIPT, start/N and decay/X, each "
                f"once and split by '|', not {pair.strip()!r}."
            )
        keys[key] = value
    return player.with_only(()).replace(**keys)


@rule
def opening_length(start: int, decay: float, episode: int, draw: np.uint64) -> int:
    """Return how long the script plays in a game's episode. The first has no opening."""
    for _ in range(episode if decay < 1 else 0):
        start = int(start * decay)
        if start == 0:
            break
    return np.int64(draw % np.uint64(start + 1)) if episode else 0  # type: ignore[return-value]
