"""The network plays, and learns from windows of what it has just done."""

import math

import numpy as np

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.common.errors import PlayoutError
from playout.games.layout import Continuous
from playout.games.players import AI_NN
from playout.learn.experience import Experience
from playout.learn.learner import Learner
from playout.learn.match import rotate_seats
from playout.learn.network import each

_WORTH_TWO_COHORTS = 128


class Windows(Experience):
    def _open(self) -> GameContext:
        game, options = self.config.game.for_training(), self.config.training
        lineup, method = game.lineup(), self.config.parts["method"]
        learners = [player for player in lineup if player.type == AI_NN]
        if not learners:
            raise PlayoutError(f"Training needs a player of type {AI_NN}; players has none.")
        if not game.facts.needs_actions:
            raise PlayoutError(
                f"list_file and the method {method.name} do not go together: records are learned "
                "by --method imitation."
            )
        streams = options.num_games * len(learners) * game.facts.seats // len(lineup)
        inputs = ["s", "rv", *method.cls.inputs]
        # Two cohorts overlap games and network, but for few games the extra calls cost more.
        actor_size = streams if streams < _WORTH_TWO_COHORTS else math.ceil(streams / 2)
        groups = {
            "actor": Group(batchsize=actor_size, reply=["a", "pi", "V", "rv"]),
            "train": Group(batchsize=options.batchsize or streams, T=options.T, input=inputs),
        }
        context = self._context(game, groups)
        rotate_seats(context)
        return context

    def connect(self, learner: Learner) -> None:
        context, self._learner = self.context, learner
        is_greedy = getattr(self.config.sections["sampler"], "greedy", False)
        if is_greedy and isinstance(context.params.action, Continuous):
            raise PlayoutError("greedy and continuous actions do not go together in training.")
        self._watched = next(n for n, player in enumerate(context.players) if player.type == AI_NN)
        context.reg_callback("actor", learner.act)
        context.reg_callback("train", self._learn)
        context.on_episodes(self._count)

    def _learn(self, batch: Batch) -> None:
        self.tally.add("lag", self._learner.updates - batch["rv"][:-1].float().mean())
        seen = each(batch["s"], lambda s: s[:-1].flatten(0, 1))
        steps = (self.config.training.T - 1) * batch.size
        self.tally.add_all(self._learner.update(batch, seen, steps))

    def _count(self, episodes: np.ndarray) -> None:
        own = episodes[episodes["player"] == self._watched]
        self.tally.add_episodes(own, has_winner=self.config.game.facts.has_winner)
