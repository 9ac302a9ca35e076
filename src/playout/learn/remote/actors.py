"""Workers play with their own copies of the network, and the learner takes in what they ship."""

import contextlib
import functools
import math
import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from playout.batching.group import Batch
from playout.batching.tensors import converter
from playout.common.errors import PlayoutError
from playout.learn.config import RunConfig, experience_of
from playout.learn.experience import TRAIN, WINDOW_AXIS, Experience
from playout.learn.learner import Learner
from playout.learn.methods.returns import LAG
from playout.learn.network import each
from playout.learn.progress import Wait
from playout.learn.remote.actor import Actor
from playout.learn.remote.dealer import Dealer
from playout.learn.remote.inbox import Inbox
from playout.learn.remote.parcels import Shipment, unpacked
from playout.pools.python.processes import WorkerLost
from playout.pools.python.registered import registrations
from playout.pools.ray.connection import ray
from playout.pools.ray.fleet import Call, Fleet, Worker
from playout.records.saving import SgfSaver

_ROUNDS_OF_LAG = 8
_SHARES = "shares_dealt"
_LONGEST_WAIT = 0.25  # Seconds, after which the trainer gets to look at the clock and at Ctrl-C.


class RemoteActors:
    """Stands in for an `Experience`. One of that kind stays here, to learn; its game never runs."""

    def __init__(self, config: RunConfig) -> None:
        self._config, options = config, config.training
        kind = experience_of(config.parts["method"])
        _check(config, kind)
        self._home = home = kind(config.changed("training", batchsize=None), [0])
        self.context, self.tally = home.context, home.tally
        self._has_windows = home.batch_axis == WINDOW_AXIS
        # A round is a window or row from every stream. Lives come in batches of a fixed size.
        self._size = in_a_round = self.context.stats.groups[TRAIN].batchsize
        if home.batch_axis is None:
            self._size = options.batchsize or self._size
        else:
            in_a_round *= options.num_games
            self._size = min(options.batchsize or in_a_round, in_a_round)
        self._inbox = Inbox(self._size, 0 if home.batch_axis == 0 else WINDOW_AXIS)
        self._dealer = Dealer(
            options.num_games,
            len(self.context.game.seatings()),
            games_differ=config.game.differs_by_id,
        )
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(home.close)
            self._set_lag(math.ceil(in_a_round / self._size))
            self._convert = converter(False, config.machine.device) if home.wants_tensors else None
            self._fleet = Fleet(config.remote, self._dealer.most_parts)
            on_failure.pop_all()
        self._out: dict[Call, tuple[Worker, float]] = {}
        self._orders: dict[str, tuple[Any, Call]] = {}
        self._largest_lag = 0

    @property
    def seconds_aside(self) -> float:
        return self._home.seconds_aside

    @property
    def episodes_per_game(self) -> float:
        return self._dealer.episodes_per_game

    def connect(self, learner: Learner) -> None:
        self._learner = learner
        self._home.connect(learner)

    def keep_games(self, caption: Callable[[], str]) -> None:
        if (folder := self._config.saving.save_sgf) is not None:
            saver = SgfSaver(self.context.game, folder, self.context.pool.players)
            self._home.listeners.append(saver)

    def start(self) -> None:
        """Share the games out among the workers that are there."""
        seed, updates = self._config.training.seed, self._learner.updates
        self._dealer.deal(len(self._fleet.present), seed, updates)
        self._fleet.employ(self._recipe)

    def run(self) -> None:
        """Make one update, or wait a moment for what that needs."""
        began, fleet = time.perf_counter(), self._fleet
        fleet.tend()
        if self._dealer.is_outdated(len(fleet.ready), are_settled=fleet.ready == fleet.present):
            while self._out:
                self._receive(_LONGEST_WAIT)
            self.start()
        self._receive(0)
        if self._has_windows:
            oldest = self._learner.updates - self._max_lag
            if dropped := self._inbox.drop_windows_before(oldest):
                self.tally.add("dropped", dropped, dropped)
        self._dispatch()
        waited = 0.0
        if self._inbox.has_batch:
            self._learn(self._inbox.take())
        else:
            waited = -time.perf_counter()
            self._receive(_LONGEST_WAIT)
            waited += time.perf_counter()
        passed = time.perf_counter() - began
        self.tally.add("learner_waits", waited, passed)
        self.tally.add("workers", passed * len(fleet.ready), passed)
        self.tally.add("workers_play", 0, passed * max(len(fleet.ready), 1))

    def figures(self) -> dict[str, float]:
        largest, self._largest_lag = self._largest_lag, 0
        figures = {"lost_workers": self._fleet.lost, "lost_episodes": self._dealer.lost_episodes}
        return {**figures, **({"largest_lag": largest} if self._has_windows else {})}

    def awaited(self) -> Wait | None:
        if (awaited := self._home.awaited()) is not None or self._inbox.has_batch:
            return awaited
        what = {None: "finished games", WINDOW_AXIS: "windows"}.get(self._home.batch_axis, "rows")
        return Wait(what, len(self._inbox), self._size, self._learner.updates)

    def status(self) -> str:
        idle = len(self._fleet.ready) - len(self._out)
        return self._fleet.status({"playing": len(self._out), "waiting for the learner": idle})

    def state(self) -> dict[str, np.ndarray]:
        return self._home.state() | {_SHARES: np.array([self._dealer.shares_dealt])}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._home.load_state(state)
        self._dealer.shares_dealt = int(state[_SHARES][0]) if _SHARES in state else 0

    def games_state(self) -> dict[str, np.ndarray]:
        return {}

    def resume_games(self, state: Mapping[str, np.ndarray], episodes_per_game: float) -> bool:
        self._dealer.episodes_per_game = episodes_per_game
        return False

    def close(self) -> None:
        self._fleet.close()
        self._home.close()

    def _set_lag(self, updates_in_a_round: int) -> None:
        """A window's first row is a round old even on one machine."""
        least = updates_in_a_round + self._config.training.freq_update - 1
        usual = least + (_ROUNDS_OF_LAG - 1) * updates_in_a_round
        self._max_lag = self._config.remote.max_lag or usual
        self._works_ahead = self._max_lag >= least + updates_in_a_round
        if self._max_lag < least:
            raise PlayoutError(
                f"max_lag must be at least {least} with this batchsize and freq_update: a window "
                "is that old even if nobody plays while the learner learns."
            )

    def _recipe(self, worker: Worker) -> Callable[[], Actor]:
        self._dealer.keep_only(self._fleet.workers)
        share = self._dealer.share_for(worker)
        size = math.ceil(self._size * len(share.games) / self._config.training.num_games)
        config = self._config.changed("training", seed=share.seed, batchsize=size)
        return functools.partial(Actor, config, share, registrations())

    def _dispatch(self) -> None:
        """A worker goes on while the learner learns, until it is two shipments ahead."""
        resting: set[Any] = {worker for worker, _ in self._out.values()}
        if self._inbox.has_batch:
            if not self._works_ahead:
                return
            resting |= self._inbox.far_ahead()
        idle = [worker for worker in self._fleet.ready if worker not in resting]
        orders = self._current_orders() if idle else {}
        for worker in idle:
            news = {name: one for name, one in orders.items() if worker.knows.get(name) != one[0]}
            worker.knows |= {name: version for name, (version, _) in news.items()}
            stored = (reference for _, reference in news.values())
            call = worker.ask("play", self._learner.updates, list(news), *stored)
            self._out[call] = worker, time.perf_counter()

    def _current_orders(self) -> dict[str, tuple[Any, Call]]:
        """Each version is put into Ray's store once, and the workers fetch it from there."""
        for name, (version, contents) in self._home.orders().items():
            if name not in self._orders or self._orders[name][0] != version:
                self._orders[name] = version, ray.put(contents())
        return self._orders

    def _receive(self, seconds: float) -> None:
        """No call is ever repeated, so an episode is counted once, or lost with its worker."""
        if not self._out:
            time.sleep(seconds)
            return
        asked_at, timeout = time.perf_counter(), self._config.machine.timeout
        for call in self._fleet.finished(list(self._out), seconds):
            worker, _ = self._out.pop(call)
            try:
                self._take(worker, self._fleet.result(worker, call, None))
            except WorkerLost as loss:
                _report(loss)
        for call, (worker, since) in list(self._out.items()):
            if asked_at - since > timeout:
                del self._out[call]
                _report(self._fleet.drop_stuck(worker, timeout))
        self._dealer.keep_only(self._fleet.workers)

    def _take(self, worker: Worker, shipment: Shipment) -> None:
        for episodes in shipment.episodes:
            self._home.announce(episodes)
        self._inbox.add(worker, list(map(unpacked, shipment.batches)))
        self._dealer.note_progress(shipment.episodes_per_game)
        self.tally.add("workers_play", shipment.seconds, 0)

    def _learn(self, batch: Batch) -> None:
        if self._has_windows:
            batch[LAG] = self._learner.updates - batch["rv"]
            self._largest_lag = max(self._largest_lag, int(batch[LAG][:-1].max()))
            self.tally.add("dropped", 0, batch.size)
        if self._convert is not None:
            batch = Batch(batch.group, batch.size, each(batch, self._convert))
        self._home.take_in(batch)


def _report(loss: WorkerLost) -> None:
    warnings.warn(f"{loss} Training goes on.", stacklevel=1)


def _check(config: RunConfig, kind: type[Experience]) -> None:
    if config.saving.keeps_replays or config.saving.replay_every:
        raise PlayoutError(
            "Replays and remote actors do not go together, as the games are on other machines. "
            "Record them with `playout eval`."
        )
    if kind.take_in is Experience.take_in:
        raise PlayoutError(f"For remote actors, {kind.__name__} needs a method `take_in`.")
    if config.remote.max_lag is not None and kind.batch_axis != WINDOW_AXIS:
        raise PlayoutError(
            f"max_lag and the method {config.parts['method'].name} do not go together: it learns "
            "from no windows."
        )
