"""Actions as a tree: one choice under each branch, among leaves that may point at an entity."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from playout.common.errors import PlayoutError, unknown
from playout.games.entities import PRESENT, Roster, set_from_json, set_to_json
from playout.games.layout import Discrete


class Facing(IntEnum):
    """Where a leaf acts, in quarter turns from the top of the observer's grids."""

    UP = 0
    RIGHT = 1
    DOWN = 2
    LEFT = 3


Argument = Roster | Facing | None


class Leaf(NamedTuple):
    branch: str
    name: str
    argument: Argument

    @property
    def size(self) -> int:
        """A leaf that points is one option for each row of its roster."""
        return self.argument.shape[0] if isinstance(self.argument, Roster) else 1


@dataclass(frozen=True, init=False)
class ActionTree(Discrete):
    """`ActionTree(move=["left", "right"], attack={"wait": None, "bite": PREY})`, for a Roster PREY.

    Each branch is one choice of a `Discrete`, whose options are its leaves' options in order.
    """

    leaves: tuple[Leaf, ...]

    def __init__(self, **branches: Sequence[str] | Mapping[str, Argument]) -> None:
        leaves: list[Leaf] = []
        for branch, given in branches.items():
            if isinstance(given, str) or not isinstance(given, Sequence | Mapping) or not given:
                raise PlayoutError(f"The branch {branch} needs a list or dict of leaves.")
            arguments = given if isinstance(given, Mapping) else dict.fromkeys(given)
            leaves += [Leaf(branch, name, argument) for name, argument in arguments.items()]
        for leaf in leaves:
            if not isinstance(leaf.argument, Argument):
                raise PlayoutError(
                    f"The leaf {leaf.branch}.{leaf.name} takes a Roster, a Facing or None, not "
                    f"{leaf.argument!r}."
                )
        super().__init__(*(sum(one.size for one in leaves if one.branch == b) for b in branches))
        object.__setattr__(self, "leaves", tuple(leaves))

    @property
    def branches(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(leaf.branch for leaf in self.leaves))

    def option(self, branch: str, leaf: str, row: int = 0) -> int:
        """Return the number, within its branch, of a leaf that points at `row`."""
        first = 0
        for one in (one for one in self.leaves if one.branch == branch):
            if one.name == leaf:
                if not 0 <= row < one.size:
                    raise PlayoutError(f"{branch}.{leaf} has no row {row}: it has {one.size}.")
                return first + row
            first += one.size
        raise unknown("leaf", f"{branch}.{leaf}", (f"{a.branch}.{a.name}" for a in self.leaves))

    def column(self, branch: str, leaf: str, row: int = 0) -> int:
        """Return the place of that option in `legal` and `pi`."""
        return self.option(branch, leaf, row) + sum(self.sizes[: self.branches.index(branch)])

    def dangling(self, s: Any, legal: np.ndarray) -> Iterator[str]:
        """Name the leaves that `legal` allows to point at a row that `s` leaves empty."""
        for leaf in self.leaves:
            if isinstance(leaf.argument, Roster):
                first = self.column(leaf.branch, leaf.name)
                is_empty = s[leaf.argument.name][PRESENT] == 0
                if (legal[:, first : first + leaf.size] & is_empty).any():
                    yield f"{leaf.branch}.{leaf.name}"

    def to_json(self) -> list[Any]:
        return [
            [branch, name, set_to_json(argument) if isinstance(argument, Roster) else argument]
            for branch, name, argument in self.leaves
        ]

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> "ActionTree":
        branches: dict[str, dict[str, Any]] = {}
        for branch, name, argument in stored:
            restore = set_from_json if isinstance(argument, Mapping) else Facing
            branches.setdefault(branch, {})[name] = None if argument is None else restore(argument)
        return cls(**branches)

    def __str__(self) -> str:
        def described(leaf: Leaf) -> str:
            points = f"({leaf.argument.name})" if isinstance(leaf.argument, Roster) else ""
            return f"{leaf.branch}.{leaf.name}{points}"

        return f"ActionTree({', '.join(map(described, self.leaves))})"
