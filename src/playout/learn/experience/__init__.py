"""Where a method's batches come from. A method names one of these in its attribute `experience`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.games.contract import Game
from playout.learn.progress import Wait
from playout.learn.tally import Tally

if TYPE_CHECKING:
    from playout.learn.config import RunConfig
    from playout.learn.learner import Learner

EXPERIENCES = {
    "windows": "playout.learn.experience.windows:Windows",
    "records": "playout.learn.experience.records:Records",
    "self_play": "playout.learn.experience.self_play:SelfPlay",
}
TRAIN = "train"
"""The group whose batches are learned from."""
WINDOW_AXIS = 1

Orders = dict[str, tuple[Any, Callable[[], Any]]]
"""What remote actors must be told, by name: its version, and a function that gives it."""


class Experience(ABC):
    """Opens a run's context, and answers its groups: with actions, values or updates.

    With remote actors there is one on each worker, which plays, and one that learns. The first
    kind ships the batches of the group TRAIN and its episodes, and obeys the orders of the second.

    Args:
        games: the part of the run's games that it has, if there are remote actors.
    """

    sections: ClassVar[Mapping[str, type]] = {}
    """Option classes that a run with this experience has as well."""
    player_options: ClassVar[Mapping[str, str]] = {}
    """By section, the option that names further players. A stored run's are not trusted."""
    seats_lineup: ClassVar[bool] = False
    """Whether the game's `players` play in training, and not just in the closing evaluation."""
    batch_axis: ClassVar[int | None] = 0
    """Where the rows or windows of TRAIN lie side by side; None if it holds whole lives."""
    wants_tensors: ClassVar[bool] = True
    _learner: "Learner"

    def __init__(self, config: "RunConfig", games: Sequence[int] | None = None) -> None:
        self.config = config if games is None else config.changed("training", num_games=len(games))
        self.tally, self._games = Tally(), games
        self.listeners: list[Callable[[np.ndarray], None]] = []
        """Each is told of finished episodes, wherever they were played."""
        self.seconds_aside = 0.0
        """Time that was spent on rating the network, and so does not count as training."""
        self.context = self._open()

    @abstractmethod
    def _open(self) -> GameContext: ...

    @abstractmethod
    def connect(self, learner: "Learner") -> None:
        """Register the callbacks."""

    def take_in(self, batch: Batch) -> None:
        """Learn from a batch of the group TRAIN."""
        raise NotImplementedError

    def announce(self, episodes: np.ndarray) -> None:
        for listener in self.listeners:
            listener(episodes)

    def orders(self) -> Orders:
        network, version = self._learner.actor.network, self._learner.actor_version
        return {"weights": (version, lambda: (version, arrays_of(network)))}

    def obey(self, name: str, order: Any) -> None:
        self._learner.actor_version, weights = order
        load_arrays(self._learner.actor.network, weights)

    def keep_games(self, caption: Callable[[], str]) -> None:
        self.config.saving.attach(self.context, caption=caption)

    def start(self) -> None:
        """Do what must come before the first step, and is no training time."""
        return

    def run(self) -> None:
        self.context.run()

    def awaited(self) -> Wait | None:
        """Return what must come before the next update, if that can take long."""
        return None

    def status(self) -> str:
        return self.context.pool.status

    def figures(self) -> dict[str, float]:
        """Return the counts that go into a row of metrics."""
        lost = self.context.pool.lost_episodes
        return {"lost_episodes": lost} if lost else {}

    def state(self) -> dict[str, np.ndarray]:
        return {}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        return

    @property
    def episodes_per_game(self) -> float:
        return float(self.context.pool.finished_episodes().mean())

    def games_state(self) -> dict[str, np.ndarray]:
        return self.context.state_dict()

    def resume_games(self, state: Mapping[str, np.ndarray], episodes_per_game: float) -> bool:
        """Return whether the games go on where they were. If not, they get fresh streams."""
        context = self.context
        if context.load_state_dict(state):
            return True
        context.pool.streams[:] += self._learner.updates * context.num_games
        if context.pool.signature:
            context.pool.skip_episodes(round(episodes_per_game))
        return False

    def close(self) -> None:
        self.context.close()

    def _context(self, game: Game, groups: Mapping[str, Group], **keywords: Any) -> GameContext:
        config = self.config
        place = config.machine.for_context | config.remote.for_context
        if self._games is not None:
            place |= {"game_ids": self._games, "workers": config.remote.threads}
        if self._games is not None or not self.wants_tensors:
            place |= {"use_numpy": True, "device": "cpu"}
        return GameContext(
            game,
            groups,
            num_games=config.training.num_games,
            seed=config.training.seed,
            keep_states=config.saving.save_sgf is not None,
            **place | keywords,
        )


def arrays_of(network: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: one.numpy(force=True) for name, one in network.state_dict().items()}


def load_arrays(network: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.tensor(one) for name, one in arrays.items()})
