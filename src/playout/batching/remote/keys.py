"""The typed keys that a server and its clients both declare."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.batching.tensors import to_array
from playout.common.errors import PlayoutError
from playout.common.options import Count, Options

Layout = dict[str, tuple[str, tuple[int, ...]]]
"""Each key's element type, and the shape of one sample."""


@dataclass(frozen=True, kw_only=True)
class Keys(Options):
    """One group of a server. A key is declared as NumPy does: "f4", or ("u1", (3, 105, 80))."""

    input: Mapping[str, Any]
    reply: Mapping[str, Any]
    batchsize: Count = 128
    """The most samples in one batch. Only the server's counts."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for side in ("input", "reply"):
            object.__setattr__(self, side, _layout(side, getattr(self, side)))
        if not self.input:
            raise PlayoutError("Keys needs at least one input.")

    def differences(self, server: "Keys") -> list[str]:
        found = []
        for side in ("input", "reply"):
            ours, theirs = getattr(self, side), getattr(server, side)
            found += [
                f"the {side} {key!r} is {_shown(ours.get(key))} here and "
                f"{_shown(theirs.get(key))} on the server"
                for key in ours | theirs
                if ours.get(key) != theirs.get(key)
            ]
        return found


def fitted(
    values: Any, layout: Layout, leading: tuple[int, ...], what: str
) -> dict[str, np.ndarray]:
    """Return copies in the declared types. Nothing is broadcast, and no whole number is changed."""
    if not isinstance(values, Mapping) or values.keys() != layout.keys():
        found = list(values) if isinstance(values, Mapping) else type(values).__name__
        raise PlayoutError(f"{what} must be a dict with the keys {list(layout)}, not {found}.")
    arrays = {}
    for key, (kind, shape) in layout.items():
        given, dtype = to_array(values[key]), np.dtype(kind)
        if given.shape != (*leading, *shape):
            found, needed = list(given.shape), [*leading, *shape]
            raise PlayoutError(f"{what}: {key!r} has shape {found}, but {needed} is needed.")
        is_whole = given.dtype.kind in "biu"
        if not (is_whole or given.dtype.kind == dtype.kind == "f"):
            raise PlayoutError(f"{what}: {key!r} is {given.dtype}, which does not fit {dtype}.")
        with np.errstate(over="ignore"):
            arrays[key] = array = given.astype(dtype)
        is_kept = array == given if dtype.kind != "f" else np.isinf(array) == np.isinf(given)
        if not is_kept.all():
            raise PlayoutError(f"{what}: {key!r} holds a value that does not fit {dtype}.")
    return arrays


def checked_groups(groups: Any) -> dict[str, Keys]:
    is_mapping = isinstance(groups, Mapping) and len(groups) > 0
    if not is_mapping or not all(isinstance(keys, Keys) for keys in groups.values()):
        raise PlayoutError(f"groups must be a dict from names to playout.Keys, not {groups!r}.")
    return dict(groups)


def _layout(side: str, declared: Any) -> Layout:
    if not isinstance(declared, Mapping):
        raise PlayoutError(f"{side} must be a dict from keys to types, not {declared!r}.")
    layout = {}
    for key, form in declared.items():
        try:
            dtype = np.dtype(form)
        except (TypeError, ValueError) as error:
            raise PlayoutError(
                f"The {side} {key!r} has no type that NumPy knows: {error}"
            ) from error
        if dtype.base.kind not in "biuf":
            raise PlayoutError(f"The {side} {key!r} must hold numbers, not {dtype}.")
        layout[key] = (dtype.base.name, dtype.shape)
    return layout


def _shown(form: tuple[str, tuple[int, ...]] | None) -> str:
    return "absent" if form is None else f"{form[0]}{list(form[1])}"
