"""Where a method's batches come from. A method names one of these in its attribute `experience`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from playout.batching.context import GameContext
from playout.batching.group import Group
from playout.games.contract import Game
from playout.learn.progress import Tally

if TYPE_CHECKING:
    from playout.learn.config import RunConfig
    from playout.learn.learner import Learner

EXPERIENCES = {
    "windows": "playout.learn.experience.windows:Windows",
    "records": "playout.learn.experience.records:Records",
    "self_play": "playout.learn.experience.self_play:SelfPlay",
}


class Experience(ABC):
    """Opens a run's context, and answers its groups: with actions, values or updates."""

    sections: ClassVar[Mapping[str, type]] = {}
    """Option classes that a run with this experience has as well."""

    def __init__(self, config: "RunConfig") -> None:
        self.config, self.tally = config, Tally()
        self.seconds_aside = 0.0
        """Time that was spent on rating the network, and so does not count as training."""
        self.context = self._open()

    @abstractmethod
    def _open(self) -> GameContext: ...

    @abstractmethod
    def connect(self, learner: "Learner") -> None:
        """Register the callbacks."""

    def state(self) -> dict[str, np.ndarray]:
        return {}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        return

    def _context(self, game: Game, groups: Mapping[str, Group], **keywords: Any) -> GameContext:
        config = self.config
        return GameContext(
            game,
            groups,
            num_games=config.training.num_games,
            seed=config.training.seed,
            keep_states=config.saving.save_sgf is not None,
            **config.machine.for_context | keywords,
        )
