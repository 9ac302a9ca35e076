"""What a check reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from playout.common.options import Options, Range, Seed, Workers


@dataclass(frozen=True, kw_only=True)
class CheckOptions(Options):
    """How hard the game is tested."""

    num_games: Annotated[int, Range(2, 4096)] = 16
    """Games played side by side."""
    rounds: Annotated[int, Range(1, 10**9)] = 600
    """Decisions in each game, for each check."""
    seed: Seed = 0
    """Decides the games and the random actions."""
    workers: Workers | None = None
    """Threads or processes for the check that goes through GameContext."""
    device: str = "cpu"
    """Where that check's batches are placed."""


class Broken(Exception):
    """The game breaks the contract. The message says how, and what to do about it."""


@dataclass(frozen=True)
class Finding:
    name: str
    problem: str | None


def differences(one: np.ndarray, other: np.ndarray, name: str, **tolerance: Any) -> Iterator[str]:
    """Describe each field in which two arrays differ, by its first differing element."""
    if one.dtype.names:
        for field in one.dtype.names:
            yield from differences(one[field], other[field], f"{name}.{field}", **tolerance)
        return
    if one.dtype.kind == "f":
        unequal = ~np.isclose(one, other, **{"rtol": 0, "atol": 0} | tolerance, equal_nan=True)
    else:
        unequal = one != other
    if unequal.any():
        first = tuple(np.argwhere(unequal)[0].tolist())
        yield f"{name}{list(first[1:]) or ''} is {one[first]} against {other[first]}"
