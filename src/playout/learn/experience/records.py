"""Nobody plays: the network learns from positions of the training split of a corpus."""

import dataclasses

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.common.errors import PlayoutError
from playout.games.go.game import Go
from playout.learn.experience import TRAIN, Experience
from playout.learn.learner import Learner


class Records(Experience):
    def _open(self) -> GameContext:
        game, options, method = self.config.game, self.config.training, self.config.parts["method"]
        if not isinstance(game, Go) or not game.list_file:
            raise PlayoutError(f"The method {method.name} needs Go records: give --list_file.")
        if game.split not in ("auto", "train"):
            raise PlayoutError(
                f"split={game.split} and training do not go together, as the held-out records "
                "would no longer be. To train on every record, give --held_out 0."
            )
        size = options.batchsize or options.num_games
        group = Group(batchsize=size, input=["s", *method.cls.inputs])
        return self._context(dataclasses.replace(game, split="train"), {TRAIN: group})

    def connect(self, learner: Learner) -> None:
        self._learner = learner
        self.context.reg_callback(TRAIN, self.take_in)

    def take_in(self, batch: Batch) -> None:
        self.tally.add_report(self._learner.update(batch, batch["s"], batch.size))
