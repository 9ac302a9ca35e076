"""On a Ray worker: a share of a run's games, played with the latest weights that it was sent."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from playout.batching.group import Batch
from playout.learn.config import RunConfig, experience_of
from playout.learn.experience import TRAIN, WINDOW_AXIS
from playout.learn.learner import Learner
from playout.learn.memory import keep_freed_memory
from playout.learn.remote.dealer import Share
from playout.learn.remote.parcels import Shipment, packed
from playout.pools.python.registered import register

_LONGEST_CALL = 1.0  # Seconds. Even in a long game, newer weights are asked for this often.


class Actor:
    def __init__(self, config: RunConfig, share: Share, registered: Mapping[str, bytes]) -> None:
        register(registered)
        remote = config.remote
        torch.set_num_threads(max(remote.threads, 1))
        keep_freed_memory()
        device = "cuda" if remote.resources.get("GPU") else "cpu"
        config = config.changed("machine", device=device)
        self._experience = experience_of(config.parts["method"])(config, share.games)
        context = self._context = self._experience.context
        context.pool.skip_episodes(share.first_episode)
        self._learner = Learner(config, context.params)
        self._experience.connect(self._learner)
        self._episodes: list[np.ndarray] = []
        self._experience.listeners[:] = [self._episodes.append]
        is_history = context.params.observation.is_history
        self._has_history = is_history and self._experience.batch_axis == WINDOW_AXIS
        self._streams = context.num_games * context.game.facts.seats
        self._least = context.stats.groups[TRAIN].batchsize
        self._held: Batch | None = None

    def play(self, updates: int, names: list[str], *orders: Any) -> Shipment:
        """Play until there is its share of a batch. The next decision waits for new weights."""
        began, batches, context = time.perf_counter(), list[Batch](), self._context
        self._learner.updates = updates
        for name, order in zip(names, orders, strict=True):
            self._experience.obey(name, order)
        while (size := sum(batch.size for batch in batches)) < max(self._streams, self._least):
            batch, self._held = context.wait() if self._held is None else self._held, None
            if batch.group == TRAIN:
                batches.append(packed(batch, has_history=self._has_history))
                context.steps(batch)
            elif size >= self._least or time.perf_counter() - began > _LONGEST_CALL:
                self._held = batch
                break
            else:
                context.run()  # It answers the batch that is out.
        episodes, self._episodes[:] = self._episodes[:], []
        played = float(context.pool.finished_episodes().mean())
        return Shipment(batches, episodes, played, time.perf_counter() - began)

    def close(self) -> None:
        self._experience.close()
