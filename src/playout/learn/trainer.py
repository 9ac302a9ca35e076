"""The one training loop: act, gather experience, update, log, save."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from playout.common.prefixes import under, within
from playout.learn.checkpoint import Checkpoint, describe_params, observation_limits
from playout.learn.config import RunConfig
from playout.learn.experience import Experience
from playout.learn.learner import Learner
from playout.learn.memory import keep_freed_memory
from playout.learn.progress import Display
from playout.learn.run_folder import RunFolder
from playout.learn.threads import acting_threads, torch_threads
from playout.pools.ray.cluster import LOCAL

if TYPE_CHECKING:
    from playout.learn.remote.actors import RemoteActors
    from playout.learn.remote.learners import Learners


class Trainer:
    def __init__(
        self,
        config: RunConfig,
        experience: "Experience | RemoteActors",
        display: Display,
        learners: "Learners | None" = None,
    ) -> None:
        self._config, self._experience, self._display = config, experience, display
        self._context, self._tally = experience.context, experience.tally
        self.learner = Learner(config, self._context.params)
        self.seconds = 0.0
        self.minutes = config.budget.minutes
        """When to stop, counted from the run's very start."""
        self._logged = (0, 0.0)  # Steps and seconds of the last row of metrics.
        experience.connect(self.learner)
        experience.keep_games(self._caption)
        self._reporters = [experience] if learners is None else [experience, learners]
        if learners is not None:
            learners.connect(self.learner, self._context.params)

    def resume(self, checkpoint: Checkpoint) -> None:
        self.learner.load_state(checkpoint)
        progress = checkpoint.facts["progress"]
        self.seconds, self._logged = progress["seconds"], tuple(progress["logged"])
        self._tally.totals = progress["tally"]
        self._experience.load_state(within("experience.", checkpoint.arrays))
        games = within("context.", checkpoint.arrays)
        if not self._experience.resume_games(games, checkpoint.episodes_per_game):
            self._display.say("The games in progress start over, as they cannot be restored.")

    def run(self, folder: RunFolder) -> int | None:
        """Train until the budget is spent. Return the signal that cut it short, if one did."""
        budget, learner = self._config.budget, self.learner
        threads = acting_threads(learner.network, self._config.machine.torch_threads)
        if self._config.remote.ray == LOCAL:  # Idle threads would spin on the workers' cores.
            threads = self._config.machine.torch_threads or 1
        keep_freed_memory()
        self._save(folder)  # First, so that a folder with anything in it can be resumed.
        folder.write_json("config.json", self._config.to_json())
        folder.start_metrics(learner.steps)
        self._experience.start()
        began, saved_at = time.perf_counter() - self.seconds, self.seconds
        status_at = self.seconds
        with _deferred_signals() as signals, torch_threads(threads), self._display:
            while self._done() < 1 and not signals:
                self._experience.run()
                self.seconds = time.perf_counter() - began - self._experience.seconds_aside
                if self.seconds - status_at >= _SECONDS_BETWEEN_STATUSES:
                    others, status_at = [one.status() for one in self._reporters], self.seconds
                    self._display.show_status(self._experience.awaited(), others, self.seconds)
                if self._is_due_to_log():
                    self._log(folder)
                if self.seconds - saved_at >= 60 * budget.checkpoint_minutes:
                    self._save(folder)
                    saved_at = self.seconds
            if learner.steps > self._logged[0]:
                self._log(folder, final=True)
            self._save(folder)
        return signals[0] if signals else None

    def _caption(self) -> str:
        words = (f"Training, after {self.learner.steps:,} steps", self.learner.actor.caption)
        return ", ".join(filter(None, words))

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

    def _catch_up(self) -> None:
        """A GPU may be behind. Nothing is reported or saved until its work is done and checked."""
        began = time.perf_counter()
        self._context.catch_up()
        self.learner.check()
        if self.learner.steps:
            self.seconds += time.perf_counter() - began

    def _log(self, folder: RunFolder, *, final: bool = False) -> None:
        self._catch_up()
        steps, (last_steps, last_seconds) = self.learner.steps, self._logged
        row = {
            "steps": steps,
            "updates": self.learner.updates,
            "seconds": self.seconds,
            "steps_per_second": (steps - last_steps) / max(self.seconds - last_seconds, 1e-9),
            "lr": self.learner.lr,
            **self._tally.take_means(),
            **self._experience.figures(),
        }
        self._logged = (steps, self.seconds)
        folder.log(row)
        self._display.show(row, self._done(), final=final)

    def _save(self, folder: RunFolder) -> None:
        self._catch_up()
        counters, tensors = self.learner.state()
        progress = {"seconds": self.seconds, "minutes": self.minutes, "logged": self._logged}
        progress["episodes_per_game"] = self._experience.episodes_per_game
        facts = {
            "config": self._config.to_json(),
            "params": describe_params(self._context.params),
            "progress": counters | progress | {"tally": self._tally.totals},
        }
        arrays = under("context.", self._experience.games_state())
        arrays |= under("experience.", self._experience.state())
        arrays |= observation_limits(self._context.params)
        keep = self._config.budget.keep_checkpoints
        folder.save_checkpoint(self.learner.steps, keep, facts, tensors, arrays)


_LONGEST_SILENCE = 5.0
_SECONDS_BETWEEN_STATUSES = 1.0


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
