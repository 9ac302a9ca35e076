"""The facts that a model is built from."""

from dataclasses import dataclass
from typing import Any

from playout.games.contract import Game
from playout.games.layout import Action, Observation, Role


@dataclass(frozen=True)
class Params:
    """Each fact can be read as `params.num_action` or, as in ELF, `params["num_action"]`."""

    observation: Observation
    action: Action
    num_seats: int
    num_populations: int

    @classmethod
    def of(cls, game: Game, role: Role) -> "Params":
        return cls(role.observation, role.action, game.facts.seats, max(game.facts.populations, 1))

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.observation.shape

    @property
    def num_action(self) -> int:
        """The width of `legal`; for continuous actions, how many numbers an action has."""
        return self.action.mask_width or sum(self.action.shape)

    def keys(self) -> list[str]:
        return [*vars(self), "observation_shape", "num_action"]

    def __getitem__(self, name: str) -> Any:
        return {key: getattr(self, key) for key in self.keys()}[name]
