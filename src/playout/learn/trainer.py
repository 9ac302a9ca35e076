"""The one training loop: act, gather windows, update, log, save."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from playout.batching.context import GameContext
from playout.batching.group import Batch, Group
from playout.batching.store import under, within
from playout.common.errors import PlayoutError
from playout.games.layout import Continuous
from playout.games.players import AI_NN
from playout.learn.checkpoint import Checkpoint, describe_params, observation_limits
from playout.learn.config import RunConfig
from playout.learn.evaluation import rotate_seats
from playout.learn.learner import Learner
from playout.learn.memory import keep_freed_memory
from playout.learn.progress import Display, Tally
from playout.learn.run_folder import RunFolder
from playout.learn.threads import acting_threads, torch_threads


class Trainer:
    def __init__(self, config: RunConfig, context: GameContext, display: Display) -> None:
        self._config, self._context, self._display = config, context, display
        self.learner = Learner(config, context.params)
        if isinstance(context.params.action, Continuous) and getattr(
            config.sections["sampler"], "greedy", False
        ):
            raise PlayoutError("greedy and continuous actions do not go together in training.")
        self.seconds = 0.0
        self.minutes = config.budget.minutes
        """When to stop, counted from the run's very start."""
        self._tally = Tally()
        self._logged = (0, 0.0)  # Steps and seconds of the last row of metrics.
        self._watched = next(n for n, player in enumerate(context.players) if player.type == AI_NN)
        context.reg_callback("actor", self.learner.act)
        context.reg_callback("train", self._learn)
        context.on_episodes(self._count)

    def resume(self, checkpoint: Checkpoint) -> None:
        self.learner.load_state(checkpoint)
        progress = checkpoint.facts["progress"]
        self.seconds, self._logged = progress["seconds"], tuple(progress["logged"])
        self._tally.totals = progress["tally"]
        if not self._context.load_state_dict(within("context.", checkpoint.arrays)):
            self._display.say("The games in progress start over, as they cannot be restored.")
            self._context.pool.streams[:] += self.learner.updates * self._context.num_games

    def run(self, folder: RunFolder) -> int | None:
        """Train until the budget is spent. Return the signal that cut it short, if one did."""
        budget, learner = self._config.budget, self.learner
        threads = acting_threads(learner.network, self._config.machine.torch_threads)
        keep_freed_memory()
        self._save(folder)  # First, so that a folder with anything in it can be resumed.
        folder.write_json("config.json", self._config.to_json())
        folder.start_metrics(learner.steps)
        began, saved_at = time.perf_counter() - self.seconds, self.seconds
        with _deferred_signals() as signals, torch_threads(threads), self._display:
            while self._done() < 1 and not signals:
                self._context.run()
                self.seconds = time.perf_counter() - began
                if self._is_due_to_log():
                    self._log(folder)
                if self.seconds - saved_at >= 60 * budget.checkpoint_minutes:
                    self._save(folder)
                    saved_at = self.seconds
            if learner.steps > self._logged[0]:
                self._log(folder, final=True)
            self._save(folder)
        return signals[0] if signals else None

    def _learn(self, batch: Batch) -> None:
        self._tally.add("lag", self.learner.updates - batch["rv"][:-1].float().mean())
        with torch_threads(self._config.machine.torch_threads):
            for name, mean in self.learner.update(batch).items():
                self._tally.add(name, mean)

    def _count(self, episodes: np.ndarray) -> None:
        own = episodes[episodes["player"] == self._watched]
        self._tally.add_episodes(own, has_winner=self._config.game.facts.has_winner)

    def _done(self) -> float:
        """Return the share of the budget that is spent."""
        limits = (
            (self.learner.steps, self._config.budget.steps),
            (self.seconds / 60, self.minutes),
        )
        return max(used / limit if limit else 1 for used, limit in limits if limit is not None)

    def _is_due_to_log(self) -> bool:
        """Rows come at fixed step counts, and more often only while those are slow to reach."""
        steps, seconds = self._logged
        is_late = self.seconds - seconds > _LONGEST_SILENCE and self.learner.steps > steps
        return is_late or self.learner.steps - steps >= self._config.training.log_steps

    def _log(self, folder: RunFolder, *, final: bool = False) -> None:
        steps, (last_steps, last_seconds) = self.learner.steps, self._logged
        row = {
            "steps": steps,
            "updates": self.learner.updates,
            "seconds": self.seconds,
            "steps_per_second": (steps - last_steps) / max(self.seconds - last_seconds, 1e-9),
            "lr": self.learner.lr,
            **self._tally.take_means(),
        }
        if self._context.pool.lost_episodes:
            row["lost_episodes"] = self._context.pool.lost_episodes
        self._logged = (steps, self.seconds)
        folder.log(row)
        self._display.show(row, self._done(), final=final)

    def _save(self, folder: RunFolder) -> None:
        counters, tensors = self.learner.state()
        progress = {"seconds": self.seconds, "minutes": self.minutes, "logged": self._logged}
        facts = {
            "config": self._config.to_json(),
            "params": describe_params(self._context.params),
            "progress": counters | progress | {"tally": self._tally.totals},
        }
        arrays = under("context.", self._context.state_dict()) | observation_limits(
            self._context.params
        )
        keep = self._config.budget.keep_checkpoints
        folder.save_checkpoint(self.learner.steps, keep, facts, tensors, arrays)


_LONGEST_SILENCE = 5.0
_WORTH_TWO_COHORTS = 128


def open_context(config: RunConfig) -> GameContext:
    game, options = config.game.for_training(), config.training
    lineup = game.lineup()
    learners = [player for player in lineup if player.type == AI_NN]
    if not learners:
        raise PlayoutError(f"Training needs a player of type {AI_NN}; players has none.")
    if any(player.load for player in learners):
        raise PlayoutError(
            "A player's load key is for evaluation. To start from weights, use --load."
        )
    streams = options.num_games * len(learners) * game.facts.seats // len(lineup)
    inputs = ["s", "rv", *config.parts["method"].cls.inputs]
    # Two cohorts overlap games and network, but for few games the extra calls cost more than that.
    actor_size = streams if streams < _WORTH_TWO_COHORTS else math.ceil(streams / 2)
    groups = {
        "actor": Group(batchsize=actor_size, reply=["a", "pi", "V", "rv"]),
        "train": Group(batchsize=options.batchsize or streams, T=options.T, input=inputs),
    }
    context = GameContext(
        game,
        groups,
        num_games=options.num_games,
        seed=options.seed,
        **config.machine.for_context,
    )
    rotate_seats(context)
    return context


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note Ctrl-C or a request to terminate, for the loop to act on. A second one acts at once."""
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM) if is_main}

    def put_back() -> None:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def note(number: int, frame: Any) -> None:
        received.append(number)
        put_back()

    for number in before:
        signal.signal(number, note)
    try:
        yield received
    finally:
        put_back()
