"""Observations that are sets of objects. The record, its limits and a network follow from them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.options import Range, checked
from playout.games.layout import Observation
from playout.games.records import fields_of, record

PRESENT = "present"
"""A roster's mask: 1 for each row that holds an object."""
POPULATION = "population"
"""The observer's own, which Playout writes. It selects a policy, and is no input to one."""

MAX_OBJECTS = 4096
MAX_LABELS = 1024
_Size = Annotated[int, Range(1, MAX_OBJECTS)]


@dataclass(frozen=True)
class Amount:
    """An attribute that is a quantity. It is stored as a whole number if both limits are one."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if not checked("low", self.low, float) < checked("high", self.high, float):
            raise PlayoutError(f"An attribute needs a high above its low, not {self}.")

    @property
    def dtype(self) -> np.dtype:
        """The narrowest that PyTorch can compute with."""
        if not all(isinstance(limit, int | np.integer) for limit in (self.low, self.high)):
            return np.dtype(np.float32)
        for kind in ("u1", "i1", "i2", "i4"):
            if np.iinfo(kind).min <= self.low and self.high <= np.iinfo(kind).max:
                return np.dtype(kind)
        return np.dtype(np.int64)


@dataclass(frozen=True)
class Label(Amount):
    """An attribute whose whole numbers, from `low` to `high`, are names and not quantities."""

    low: int
    high: int

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            object.__setattr__(self, name, checked(f"A Label's {name}", getattr(self, name), int))
        super().__post_init__()
        if self.high - self.low >= MAX_LABELS:
            raise PlayoutError(f"{self} has more than {MAX_LABELS:,} values.")


@dataclass(frozen=True, init=False)
class EntitySet:
    """Objects that have the same attributes. Each attribute is one array of the set's shape."""

    name: str
    shape: tuple[int, ...]
    attributes: tuple[tuple[str, Amount], ...]

    def _declare(self, name: str, shape: tuple[int, ...], attributes: Mapping[str, Amount]) -> None:
        if not isinstance(name, str) or not name.isidentifier() or name == POPULATION:
            raise PlayoutError(f"{name!r} cannot name a set: use a word other than {POPULATION}.")
        if not attributes or PRESENT in attributes:
            raise PlayoutError(f"The set {name} needs attributes, none of them called {PRESENT}.")
        for key, attribute in attributes.items():
            if not isinstance(attribute, Amount):
                raise PlayoutError(f"{name}.{key} must be a Label or an Amount, not {attribute!r}.")
        shape = checked(f"The size of the set {name}", shape, tuple[_Size, ...])
        checked(f"The size of the set {name}", int(np.prod(shape)), _Size)
        vars(self).update(name=name, shape=shape, attributes=tuple(attributes.items()))

    @property
    def dtype(self) -> np.dtype:
        return record(**{key: (one.dtype, self.shape) for key, one in self.attributes})

    def __str__(self) -> str:
        limits = (f"{key} {one.low}..{one.high}" for key, one in self.attributes)
        return f"{self.name}{list(self.shape)} of {', '.join(limits)}"

    def misfit(self, values: Any) -> str | None:
        """Describe an attribute that leaves its limits, in the arrays of any number of sets."""
        rows = values[PRESENT] != 0 if isinstance(self, Roster) else ...
        for key, attribute in self.attributes:
            held = values[key][rows]
            outside = held[~((held >= attribute.low) & (held <= attribute.high))]
            if len(outside):
                return f"{self.name}.{key} holds {outside[0]}, but is declared as {attribute}"
        return None


@dataclass(frozen=True, init=False)
class Grid(EntitySet):
    """One object for each cell of a window that has the observer in its middle."""

    def __init__(self, name: str, rows: int, columns: int, /, **attributes: Amount) -> None:
        self._declare(name, (rows, columns), attributes)


@dataclass(frozen=True, init=False)
class Roster(EntitySet):
    """A list of at most `rows` objects. Row 0 stands apart: put the observer there, if listed."""

    def __init__(self, name: str, rows: int, /, **attributes: Amount) -> None:
        self._declare(name, (rows,), attributes)

    @property
    def dtype(self) -> np.dtype:
        return record(**{PRESENT: ("u1", self.shape)}, **fields_of(super().dtype))


def entities(*sets: EntitySet) -> Observation:
    """Return the observation of these sets, which `observe` writes as `out.SET.ATTRIBUTE[i]`."""
    if not sets or not all(isinstance(one, Grid | Roster) for one in sets):
        raise PlayoutError(f"entities(...) takes at least one Grid or Roster, not {sets!r}.")
    if len({one.name for one in sets}) < len(sets):
        raise PlayoutError("The sets of an observation need different names.")
    dtype = record(**{one.name: one.dtype for one in sets}, **{POPULATION: "i2"})
    return Observation((), dtype, sets=sets)


def set_to_json(one: EntitySet) -> dict[str, Any]:
    attributes = [
        [key, isinstance(attribute, Label), *dataclasses.astuple(attribute)]
        for key, attribute in one.attributes
    ]
    return {"name": one.name, "shape": one.shape, "attributes": attributes}


def set_from_json(stored: Mapping[str, Any]) -> EntitySet:
    attributes = {
        key: (Label if is_label else Amount)(low, high)
        for key, is_label, low, high in stored["attributes"]
    }
    kind = Roster if len(stored["shape"]) == 1 else Grid
    return kind(stored["name"], *stored["shape"], **attributes)
