"""Gymnasium's action spaces as Playout's flat actions, and back."""

import functools
import math
from typing import Any

import numpy as np
from gymnasium import spaces

from playout.common.errors import PlayoutError
from playout.games.layout import Continuous, Discrete
from playout.games.outside.spaces import Path, assemble, leaves, pick, subscripts

_MOST_OPTIONS = 1_000_000


class ActionCodec:
    """A space's numbers lie side by side, in the space's own order.

    If all are whole numbers, they are the choices of a `Discrete`, each counted from 0. Otherwise
    they form one `Continuous` vector, in which the whole numbers are rounded.
    """

    def __init__(self, space: spaces.Space) -> None:
        self.space = space
        self._places: dict[Path, slice] = {}
        lows, highs, size = [], [], 0
        for path, leaf in leaves(space):
            low, high = _limits(leaf)
            self._places[path] = slice(size, size + low.size)
            if not isinstance(leaf, spaces.Box) and (high - low).max() >= _MOST_OPTIONS:
                raise PlayoutError(
                    f"{leaf} has more than {_MOST_OPTIONS:,} options for one choice."
                )
            lows.append(low)
            highs.append(high)
            size += low.size
        self._low, self._high = np.concatenate(lows), np.concatenate(highs)
        self._is_whole = np.concatenate(
            [np.full(math.prod(leaf.shape), leaf.dtype.kind != "f") for _, leaf in leaves(space)]
        )
        self.layout: Discrete | Continuous
        if self._is_whole.all() and (self._high - self._low).max() < _MOST_OPTIONS:
            self.layout = Discrete(*(self._high - self._low + 1).astype(int).tolist())
            self._offset = self._low.astype(np.int64)
        else:
            self.layout = Continuous(tuple(self._low), tuple(self._high))
            self._offset = np.zeros(size, np.float32)

    @functools.cached_property
    def is_index(self) -> bool:
        """Whether a flat action is already the space's own."""
        return (
            isinstance(self.space, spaces.Discrete)
            and not self.space.start
            and not self.layout.shape
        )

    def decode(self, action: np.ndarray, *, keep_double: bool = False) -> Any:
        """Return one flat action as a member of the space, in memory of its own.

        With `keep_double`, a bare Box gets 64-bit numbers as they are.
        """
        flat = action.reshape(-1) + self._offset

        def part(path: Path, leaf: Any) -> Any:
            values = flat[self._places[path]].reshape(leaf.shape)
            if leaf.dtype.kind == "f":
                return values if keep_double and not path else values.astype(leaf.dtype, copy=False)
            whole = (values.round() if values.dtype.kind == "f" else values).astype(leaf.dtype)
            return whole[()] if isinstance(leaf, spaces.Discrete) else whole

        return assemble(self.space, part)

    def encode(self, actions: Any, count: int) -> np.ndarray:
        """Return [count, ...] flat actions from a batch of the space's, after checking them.

        Real numbers may lie outside their limits: Gymnasium leaves that to the environment.
        """
        if self.is_index and isinstance(actions, np.ndarray) and actions.dtype == np.int64:
            # The usual case, checked at once: seen as unsigned, a negative action is too large.
            size = self.layout.mask_width
            if actions.shape == (count,) and not np.count_nonzero(actions.view(np.uint64) >= size):
                return actions
        columns = []
        for path, leaf in leaves(self.space):
            name = f"actions{subscripts(path)}"
            try:
                values = np.asarray(pick(actions, path))
            except (LookupError, TypeError, ValueError) as error:
                raise PlayoutError(f"{name} is missing or is not an array.") from error
            if values.shape != (count, *leaf.shape):
                raise PlayoutError(
                    f"{name} has shape {list(values.shape)}, not {[count, *leaf.shape]}."
                )
            if values.dtype.kind not in ("biuf" if leaf.dtype.kind == "f" else "biu"):
                raise PlayoutError(f"{name} is {values.dtype}, which does not fit {leaf}.")
            columns.append(values.reshape(count, -1))
            if leaf.dtype.kind != "f":
                self._check_range(columns[-1], self._places[path], name, leaf)
        flat = columns[0] if len(columns) == 1 else np.hstack(columns)
        return (flat - self._offset).reshape(count, *self.layout.shape)

    def _check_range(self, values: np.ndarray, place: slice, name: str, leaf: Any) -> None:
        outside = (values < self._low[place]) | (values > self._high[place])
        if np.count_nonzero(outside):
            game = int(outside.any(axis=1).argmax())
            raise PlayoutError(
                f"{name} of game {game} is {values[game].squeeze()}, outside {leaf}."
            )


def _limits(leaf: Any) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(leaf, spaces.Box):
        low, high = leaf.low, leaf.high
    elif isinstance(leaf, spaces.MultiBinary):
        low, high = np.zeros(leaf.shape), np.ones(leaf.shape)
    else:
        low = leaf.start
        high = low + (leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec) - 1
    return np.ravel(low).astype(float), np.ravel(high).astype(float)
