"""The network plays, and learns from windows of what it has just done."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.batching.life_log import LIFE_INPUTS, LifeLog
from playout.common.errors import PlayoutError
from playout.common.prefixes import under, within
from playout.games.layout import Continuous
from playout.games.players import AI_NN
from playout.learn.experience import TRAIN, WINDOW_AXIS, Experience, Orders
from playout.learn.experience.league import League, LeagueOptions
from playout.learn.learner import Learner
from playout.learn.match import rotate_seats
from playout.learn.network import each
from playout.learn.populations import chosen_policy, notes_of

_WORTH_TWO_COHORTS = 128


class Windows(Experience):
    sections: ClassVar[Mapping[str, type]] = {"league": LeagueOptions}
    player_options: ClassVar[Mapping[str, str]] = {"league": "league"}
    seats_lineup = True
    batch_axis = WINDOW_AXIS

    def _open(self) -> GameContext:
        game, options = self.config.game.for_training(), self.config.training
        self._league = (
            League(self.config, game, self.tally) if League.is_wanted(self.config) else None
        )
        game = game if self._league is None else self._league.game
        lineup, method = game.lineup(), self.config.parts["method"]
        learners = [player for player in lineup if player.type == AI_NN and not player.load]
        if not learners:
            raise PlayoutError(f"Training needs a player of type {AI_NN}; players has none.")
        if any(chosen_policy(player) is not None for player in learners):
            raise PlayoutError("A player's policy key is for evaluation: all populations learn.")
        if not game.facts.needs_actions:
            raise PlayoutError(
                f"list_file and the method {method.name} do not go together: records are learned "
                "by --method imitation."
            )
        streams = options.num_games * len(learners) * game.facts.seats // len(lineup)
        extras = self.config.extras
        inputs = ["s", "rv", *method.cls.inputs, *extras.unroll_inputs]
        # Two cohorts overlap games and network, but for few games the extra calls cost more.
        has_one_core = self._games is not None and not self.config.remote.threads
        is_split = streams >= _WORTH_TWO_COHORTS and not has_one_core
        actor_size = math.ceil(streams / 2) if is_split else streams
        saving = self.config.saving
        may_lag = not (self._league or saving.keeps_replays or saving.save_sgf)
        place: dict[str, Any] = {}
        if self.config.remote.ray is None:
            place = self.config.machine.place(game, options.num_games, may_lag=may_lag)
        actor_size = streams if place.get("lockstep") else actor_size
        seen = [*extras.policy_inputs, *(LIFE_INPUTS if game.facts.populations else ())]
        replies = ["a", "pi", "V", "rv", *extras.stored_replies]
        self._player, name = learners[0], None if self._league is None else learners[0].name
        train_size = options.batchsize or streams
        groups = {
            "actor": Group(batchsize=actor_size, input=seen, reply=replies, player=name),
            TRAIN: Group(batchsize=train_size, T=options.T, input=inputs, player=name),
        }
        if self._league is not None:
            groups |= self._league.groups(actor_size, tuple(seen))
            return self._context(game, groups, cohorts=1 if actor_size == streams else 2, **place)
        context = self._context(game, groups, **place)
        rotate_seats(context)
        return context

    def connect(self, learner: Learner) -> None:
        context, self._learner = self.context, learner
        is_greedy = getattr(self.config.sections["sampler"], "greedy", False)
        if is_greedy and isinstance(context.params.action, Continuous):
            raise PlayoutError("greedy and continuous actions do not go together in training.")
        self._watched = context.players.index(self._player)
        if self._league is not None:
            self._league.connect(context, learner)
            self.listeners.append(self._league.count)
        self.listeners.append(self._count)
        context.reg_callback(TRAIN, self.take_in)
        self._lives = LifeLog(context, self.announce) if context.game.facts.populations else None
        if self._lives is None:
            context.reg_callback("actor", learner.act)
            context.on_episodes(self.announce)
        else:
            self.tally.taken = {f"mean_{name}" for name in notes_of(self.config.game)}
            context.reg_callback("actor", self._lives.watching(learner.act))

    def state(self) -> dict[str, np.ndarray]:
        league = {} if self._league is None else under("league.", self._league.state())
        return league if self._lives is None else {"lives": self._lives.totals}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        if self._league is not None:
            self._league.load_state(within("league.", state))
        # With remote actors on either side, the lives in progress are not carried on.
        if self._lives is not None and np.shape(state.get("lives", ())) == self._lives.totals.shape:
            self._lives.totals[:] = state["lives"]

    def orders(self) -> Orders:
        return super().orders() | ({} if self._league is None else self._league.orders())

    def obey(self, name: str, order: Any) -> None:
        if self._league is None or not self._league.obey(name, order):
            super().obey(name, order)

    def take_in(self, batch: Batch) -> None:
        self.tally.add("lag", self._learner.updates - batch["rv"][:-1].float().mean())
        seen = each(batch["s"], lambda s: s[:-1].flatten(0, 1))
        steps = (self.config.training.T - 1) * batch.size
        self.tally.add_report(self._learner.update(batch, seen, steps))
        if self._league is not None:
            self._league.after_update()

    def _count(self, episodes: np.ndarray) -> None:
        own = episodes[episodes["player"] == self._watched]
        self.tally.add_episodes(own, has_winner=self.config.game.facts.has_winner)
        if self._lives is not None:
            self._count_lives(own)

    def _count_lives(self, lives: np.ndarray) -> None:
        columns = {f"mean_{name}": lives[name] for name in notes_of(self.config.game)}
        columns["mean_value"] = lives["mean_value"][np.isfinite(lives["mean_value"])]
        if self.config.game.facts.populations > 1:
            for population in np.unique(lives["population"]):
                own = lives["population"] == population
                columns[f"mean_length_{population}"] = lives["length"][own]
        for name, values in columns.items():
            if len(values):
                self.tally.add(name, values.sum(), len(values))
