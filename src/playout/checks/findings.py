"""What a check reports."""

from dataclasses import dataclass
from typing import Annotated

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
