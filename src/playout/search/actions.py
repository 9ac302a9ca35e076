"""A search's actions are whole numbers: one for each combination of a seat's choices."""

import math
from dataclasses import dataclass

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.layout import Action, Discrete
from playout.games.rule import rule
from playout.pools.dispatch import Rule

MAX_ACTIONS = 65_536


@dataclass(frozen=True)
class JointActions:
    action: Discrete
    choices: np.ndarray
    """[A, choices]: what each action chooses."""
    columns: np.ndarray
    """[A, choices]: where those choices lie in `legal` and `pi`."""

    @classmethod
    def of(cls, action: Action, title: str) -> "JointActions":
        if not isinstance(action, Discrete):
            raise PlayoutError(f"{title} cannot be searched: its actions are not discrete.")
        if math.prod(action.sizes) > MAX_ACTIONS:
            raise PlayoutError(
                f"{title} cannot be searched: {action} has more than {MAX_ACTIONS:,} combinations."
            )
        choices = np.indices(action.sizes).reshape(len(action.sizes), -1).T.copy()
        return cls(action, choices, choices + action.bounds[:-1])

    def __len__(self) -> int:
        return len(self.choices)

    def name(self, action: int) -> str:
        if self.action.shape:
            return "+".join(map(str, self.choices[action]))
        return self.action.names[action] if self.action.names else str(action)

    def as_reply(self, actions: np.ndarray) -> np.ndarray:
        return self.choices[actions].reshape(len(actions), *self.action.shape)

    def by_choice(self, shares: np.ndarray) -> np.ndarray:
        """Turn [B, A] shares of the actions into those of each choice, side by side."""
        grid = shares.reshape(len(shares), *self.action.sizes)
        axes = set(range(1, grid.ndim))
        return np.hstack([grid.sum(tuple(axes - {axis})) for axis in sorted(axes)])

    def rules(self, vector_of: Rule) -> tuple[Rule, Rule]:
        """Return `take(seat, action)`, and `product(row, action)` of a mask or probabilities."""
        choices, columns = self.choices, self.columns

        @rule(inline=True)
        def take_several(seat: np.record, action: int) -> None:
            for choice in range(choices.shape[1]):
                vector_of(seat)[choice] = choices[action, choice]

        @rule(inline=True)
        def product(row: np.ndarray, action: int) -> float:
            result = 1.0
            for choice in range(columns.shape[1]):
                result *= row[columns[action, choice]]
            return result

        return (take_several, product) if self.action.shape else (_take_one, _entry)


@rule(inline=True)
def _take_one(seat: np.record, action: int) -> None:
    seat.action = action


@rule(inline=True)
def _entry(row: np.ndarray, action: int) -> float:
    return row[action]
