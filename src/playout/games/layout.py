"""What a seat sees and what it may do: the same description for every kind of game."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.options import Count, checked

if TYPE_CHECKING:
    from playout.games.entities import EntitySet

TUPLE_MARK = "#"
"""A record whose fields are named #0, #1, ... reaches batches as a tuple."""


@dataclass(frozen=True)
class Observation:
    """An array of one shape and dtype. With a record dtype, batches hold a dict of its fields."""

    shape: tuple[int, ...]
    dtype: Any = "f4"
    low: Any = field(default=-math.inf, compare=False)
    """The least value that can occur: a number, or an array of the observation's shape."""
    high: Any = field(default=math.inf, compare=False)
    categories: tuple[tuple[str, int, int], ...] = ()
    """Parts whose numbers are labels and not amounts, each as (path, lowest, count)."""
    is_history: bool = field(default=False, compare=False)
    """The first axis holds the latest frames, oldest first, so windows can store each just once."""
    sets: "tuple[EntitySet, ...]" = ()
    """The sets of objects that the record holds, if `playout.entities` made it."""
    part_highs: tuple[tuple[str, float], ...] = field(default=(), compare=False)
    """Parts of a record that have a `high` of their own, each as (path, its greatest value)."""

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "shape", checked("An Observation's shape", self.shape, tuple[Count, ...])
        )
        object.__setattr__(self, "dtype", np.dtype(self.dtype))
        if self.is_history and not self.shape:
            raise PlayoutError("An Observation with is_history needs a first axis, of frames.")

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)

    def __str__(self) -> str:
        if self.sets:
            return " and ".join(map(str, self.sets))
        labels = "".join(f" of {count} labels" for _, _, count in self.categories)
        return _described(np.dtype((self.dtype, self.shape))) + labels


def _described(dtype: np.dtype) -> str:
    base, shape = dtype.base, list(dtype.shape) or ""
    fields = ", ".join(f"{name}: {_described(base[name])}" for name in base.names or ())
    return f"{{{fields}}}{shape}" if fields else f"{base}{shape}"


@dataclass(frozen=True, init=False)
class Discrete:
    """One choice among `n`: `Discrete(7)`. Or several made together: `Discrete(4, 3)`.

    The masks and probabilities of several choices lie side by side in `legal` and `pi`.
    """

    sizes: tuple[int, ...]
    shape: tuple[int, ...]
    names: tuple[str, ...] = field(compare=False)

    dtype = np.dtype(np.int64)

    def __init__(self, *sizes: int, names: tuple[str, ...] = ()) -> None:
        if not sizes:
            raise PlayoutError("Discrete needs the number of actions, as in Discrete(7).")
        object.__setattr__(self, "sizes", checked("Discrete's size", sizes, tuple[Count, ...]))
        object.__setattr__(self, "shape", () if len(sizes) == 1 else (len(sizes),))
        object.__setattr__(self, "names", tuple(names))

    @functools.cached_property
    def mask_width(self) -> int:
        return sum(self.sizes)

    @functools.cached_property
    def bounds(self) -> np.ndarray:
        """Where each choice begins in a mask, and where the last ends."""
        return np.cumsum((0, *self.sizes))

    @functools.cached_property
    def parts(self) -> tuple[slice, ...]:
        """The place of each choice in a mask."""
        return tuple(itertools.starmap(slice, itertools.pairwise(self.bounds.tolist())))

    def __str__(self) -> str:
        return f"Discrete({', '.join(map(str, self.sizes))})"


@dataclass(frozen=True)
class Continuous:
    """A vector of real numbers, each from its `low` to its `high`."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    dtype = np.dtype(np.float32)
    mask_width = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", tuple(map(float, self.low)))
        object.__setattr__(self, "high", tuple(map(float, self.high)))
        if len(self.low) != len(self.high) or not np.less_equal(self.low, self.high).all():
            raise PlayoutError(f"Continuous needs a high above each low, not {self}.")

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.low),)

    @functools.cached_property
    def limits(self) -> np.ndarray:
        """[2, size] the lows and the highs, rounded as an action is."""
        return np.array([self.low, self.high], self.dtype)


@dataclass(frozen=True)
class Unchecked:
    """The action of a Simulator that does not describe it. Its form is that of the first reply."""

    shape = ()
    dtype = np.dtype(np.int64)
    mask_width = 0

    ADVICE = "its actions are not described. Give the Simulator a `num_action` or `action_space`."


Action = Discrete | Continuous | Unchecked


@dataclass(frozen=True)
class Role:
    """The observation and action of one kind of seat, and in a compiled game its two rules."""

    observation: Observation
    action: Action
    observe: Callable[..., None] | None = None
    """`observe(state, seat, out)` writes what `seat` sees into `out`, which starts as zeros."""
    legal: Callable[..., None] | None = None
    """`legal(state, seat, mask)` sets the allowed actions to True. Without it, all are."""

    def __str__(self) -> str:
        return f"observation {self.observation}, action {self.action}"
