"""Check a reply and write it to the board. Compiled games trust whatever passes here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from playout.batching.alarms import Alarms
from playout.batching.legality import first_illegal_row
from playout.batching.tensors import to_array
from playout.common.errors import PlayoutError
from playout.games.layout import Continuous, Discrete, Role, Unchecked
from playout.pools.board import Board, Indices, as_run
from playout.pools.pool import Pool

_LISTED_ACTIONS = 20


class _Reader:
    """Turns a reply into arrays of the right shapes and types."""

    def __init__(self, role: Role, source: str, stored: Mapping[str, np.ndarray]) -> None:
        self._action, self._source, self._stored = role.action, source, stored
        self._layouts: dict[str, tuple[tuple[int, ...], Any]] = {
            "V": ((), np.float32),
            "rv": ((), np.int64),
        }
        if not isinstance(role.action, Unchecked):
            self._layouts["a"] = (role.action.shape, role.action.dtype)
        if isinstance(role.action, Discrete):
            self._layouts["pi"] = ((role.action.mask_width,), np.float32)

    def _as_arrays(self, reply: Any, keys: Sequence[str], size: int) -> dict[str, np.ndarray]:
        if not isinstance(reply, Mapping):
            raise self._error(f"it must be a dict with the keys {list(keys)}, not {_kind(reply)}")
        if reply.keys() != set(keys):
            missing = [key for key in keys if key not in reply]
            extra = [key for key in reply if key not in keys]
            cause = f"lacks {missing}" if missing else f"has {extra}, which it did not declare"
            raise self._error(f"it {cause}; its reply keys are {list(keys)}")
        return {key: self._as_array(key, reply[key], size) for key in keys}

    def _as_array(self, key: str, value: Any, size: int) -> np.ndarray:
        try:
            array = to_array(value)
        except (ValueError, TypeError, RuntimeError) as error:
            raise self._error(f"{key!r} is not an array: {error}") from error
        dtype = self._wanted_type(key, value, array.shape, array.dtype, size)
        array = array if array.ndim else np.full(size, array)
        if array.dtype == dtype:
            return array
        is_exact = array.dtype.kind != "f" and (array.astype(dtype) == array).all()
        if dtype.kind != "f" and not is_exact:
            raise self._misfit(key, array.dtype, dtype)
        return array.astype(dtype)

    def _wanted_type(
        self, key: str, value: Any, given: tuple[int, ...], kind: np.dtype, size: int
    ) -> np.dtype:
        """Raise unless `value`, of the shape `given`, has a row for each or a scalar for all."""
        if kind.kind not in "biuf":
            raise self._error(f"{key!r} must hold numbers, not {_kind(value)} of {kind}")
        stored = self._stored.get(key)  # A key of the user's own keeps its first form.
        form = (given[1:], kind) if stored is None else (stored.shape[1:], stored.dtype)
        shape, dtype = self._layouts.get(key, form)
        if given != (size, *shape) and (given or shape):
            raise self._error(
                f"{key!r} has shape {list(given)}, but {[size, *shape]} is needed for this "
                f"batch of {size}"
            )
        return np.dtype(dtype)

    def _misfit(self, key: str, given: np.dtype, wanted: np.dtype) -> PlayoutError:
        return self._error(f"{key!r} is {given}, which does not fit {wanted}")

    def _error(self, cause: str) -> PlayoutError:
        return PlayoutError(f"Bad reply from {self._source}: {cause}.")


class LeafReader(_Reader):
    def __init__(self, role: Role, source: str) -> None:
        super().__init__(role, source, {})

    def read(self, reply: Any, keys: Sequence[str] | None, size: int) -> dict[str, np.ndarray]:
        """Return copies of `pi`, `V` and any `rv`. Without declared `keys`, others are ignored."""
        if keys is None:
            keys = ["pi", "V"]
            if isinstance(reply, Mapping):
                keys += ["rv"] if "rv" in reply else []
                reply = {key: reply[key] for key in keys if key in reply}
        arrays = {key: one.copy() for key, one in self._as_arrays(reply, keys, size).items()}
        if not 0 <= arrays["pi"].min() <= arrays["pi"].max() <= 1 + 1e-3:
            raise self._error("'pi' must hold probabilities, from 0 to 1, and not logits")
        if not np.isfinite(arrays["V"]).all():
            raise self._error("'V' holds NaN or infinity")
        return arrays


class LatentReader(_Reader):
    """All the latent states of a search have the shape and type of the first."""

    def __init__(self, role: Role, source: str) -> None:
        self._first: dict[str, np.ndarray] = {}
        super().__init__(role, source, self._first)

    def read(
        self, reply: Any, keys: Sequence[str], size: int, given: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        """Return a copy of the reply to the latent states `given`, or to observations."""
        if given is not None:
            self._first["reduced_next_s"] = given[:0]
        arrays = {key: one.copy() for key, one in self._as_arrays(reply, keys, size).items()}
        for key, array in arrays.items():
            if not np.isfinite(array).all():
                raise self._error(f"{key!r} holds NaN or infinity")
        self._first |= {key: array[:0] for key, array in arrays.items()}
        return arrays


class ReplyWriter(_Reader):
    def __init__(self, board: Board, role: Role, source: str) -> None:
        self._board, self._sheet = board, board.sheets[role]
        super().__init__(role, source, self._sheet.replies)

    def write(
        self, reply: Any, keys: Sequence[str], slots: Indices, wanted: np.ndarray | None = None
    ) -> None:
        """Store the reply for `slots`, or for the `wanted` ones. A bad reply changes nothing."""
        arrays = self._as_arrays(reply, keys, len(slots))
        if wanted is not None:
            slots, arrays = slots[wanted], {key: array[wanted] for key, array in arrays.items()}
        self._check_actions(arrays["a"], slots)
        replies, where = self._sheet.replies, as_run(slots) or slots
        for key, array in arrays.items():
            self._sheet.add_reply(key, array)
            replies[key][where] = array
        self._board.slots["answered"][where] = True
        for listener in self._board.listeners:
            listener(self._sheet, slots, arrays)

    def _check_actions(self, actions: np.ndarray, slots: Indices) -> None:
        if isinstance(self._action, Unchecked):
            return
        if isinstance(self._action, Continuous):
            low, high = self._action.limits
            inside = ((actions >= low) & (actions <= high) & np.isfinite(actions)).all(axis=1)
            if not inside.all():
                row = int(inside.argmin())
                raise self._illegal(actions[row], slots[row])
            return
        first = first_illegal_row(self._action, actions, slots, self._sheet.legal)
        if first is not None:
            raise self._illegal(actions[first], slots[first])

    def _illegal(self, action: np.ndarray, slot: int) -> PlayoutError:
        if isinstance(self._action, Continuous):
            low, high = self._action.limits
            allowed = f"from {low} to {high}"
        else:
            assert isinstance(self._action, Discrete)
            masks = np.split(self._sheet.legal[slot], self._action.bounds[1:-1])
            allowed = " and ".join(_listed(np.flatnonzero(mask)) for mask in masks)
            allowed += ". Mask the logits with `legal` before sampling"
        seat, game = divmod(int(slot), self._board.num_games)
        return self._error(
            f"the action {action.tolist()} is illegal in game {game}, seat {seat}, which allows "
            f"only {allowed}"
        )


def writer_for(pool: Pool, role: Role, source: str, alarms: Alarms | None = None) -> ReplyWriter:
    if pool.options.gpu is None:
        return ReplyWriter(pool.board, role, source)
    from playout.batching.device_replies import DeviceReplyWriter  # It needs PyTorch.

    return DeviceReplyWriter(pool, role, source, alarms)  # type: ignore[arg-type]


def _listed(actions: np.ndarray) -> str:
    shown = ", ".join(map(str, actions[:_LISTED_ACTIONS]))
    return f"[{shown}{', ...' if len(actions) > _LISTED_ACTIONS else ''}]"


def _kind(value: Any) -> str:
    return "None" if value is None else f"a {type(value).__name__}"
