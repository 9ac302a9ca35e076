"""The smallest way to bring a game written in ordinary Python."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np

from playout.games.canvas import Canvas


class Simulator(ABC):
    """Write `restart`, `terminal`, `get_key` and `set_key`, and give the class to GameContext.

    The shape and type of each key are those of its first value.
    """

    id: int
    """The game's index. This and `rng` are set before `__init__` runs."""
    rng: np.random.Generator
    """Draw from this, and a run repeats with its seed."""

    terminal: Any = False
    """Whether the episode has ended by its rules: an attribute, property or method."""
    truncated: Any = False
    """Whether a limit has ended it."""

    num_action: int | None = None
    """Actions are 0 to `num_action` - 1. Training, random play and checking need this, or
    `action_space`, or a `legal` key. Without any, `a` is passed on unchecked."""
    action_space: gymnasium.Space | None = None

    @abstractmethod
    def restart(self) -> None:
        """Start an episode."""

    @abstractmethod
    def get_key(self, key: str) -> Any:
        """Return `s`; `r`, which is read after each action; or any other key that a group wants."""

    @abstractmethod
    def set_key(self, key: str, value: Any) -> None:
        """Take a reply. Keys of your own come first; `a` comes last, and advances the game."""

    def _picture(self) -> Canvas:
        """Return what a subclass's `draw(canvas)` draws, in a form that can leave a worker."""
        self.draw(canvas := Canvas())  # type: ignore[attr-defined]
        return canvas
