"""One record for each life that ends, with what its player expected of it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from playout.batching.group import Batch
from playout.batching.tensors import to_array
from playout.common.errors import PlayoutError
from playout.games.records import fields_of, record

if TYPE_CHECKING:
    from playout.batching.context import GameContext

Actor = Callable[[Batch], Mapping[str, Any]]

LIFE_INPUTS = ("id", "seat", "game_counter", "entity", "seq")
_TOTAL = record(game_counter="i8", entity="i8", decisions="i8", value="f8")


class LifeLog:
    """Adds `mean_value` to the records of `context.on_episodes`: the mean V of a life's decisions.

    It is NaN for a life that gave none through `watching`, as a script's does not.

    Args:
        listener: gets each array of records. Without one they are kept, until `take()`.
    """

    def __init__(
        self, context: "GameContext", listener: Callable[[np.ndarray], None] | None = None
    ) -> None:
        self._kept: list[np.ndarray] = []
        self._listener = listener or self._kept.append
        # Two for each seat: a Python duel logs a life only after its successor has been born.
        self.totals = np.zeros((2, context.num_games, context.game.facts.seats), _TOTAL)
        self._dtype = _with_value(context.pool.episodes(np.zeros(0, np.int64)).dtype)
        context.on_episodes(self._complete)

    def watching(self, actor: Actor) -> Actor:
        """Return `actor`, noting the `V` of its replies. Its group must ask for LIFE_INPUTS."""

        def act(batch: Batch) -> Mapping[str, Any]:
            if missing := [key for key in LIFE_INPUTS if key not in batch]:
                raise PlayoutError(f"A LifeLog needs {missing} among its group's inputs.")
            rows = [to_array(batch[key]).flatten() for key in LIFE_INPUTS]
            reply = actor(batch)
            if "V" in reply:
                self._add(rows, to_array(reply["V"]))
            return reply

        return act

    def take(self) -> np.ndarray:
        """Return the records that were kept since the last call."""
        lives = np.concatenate(self._kept) if self._kept else np.zeros(0, self._dtype)
        self._kept.clear()
        return lives

    def _add(self, rows: list[np.ndarray], value: np.ndarray) -> None:
        games, seats, counter, entity, seq = rows
        earlier, latest = self.totals
        is_new = (seq == 0) | (latest["entity"][games, seats] != entity)
        is_new |= latest["game_counter"][games, seats] != counter
        born = (games[is_new], seats[is_new])
        earlier[born], latest[born] = latest[born], 0
        latest["game_counter"][born], latest["entity"][born] = counter[is_new], entity[is_new]
        latest["decisions"][games, seats] += 1
        latest["value"][games, seats] += value

    def _complete(self, episodes: np.ndarray) -> None:
        lives = np.zeros(len(episodes), self._dtype)
        lives[list(fields_of(episodes.dtype))], lives["mean_value"] = episodes, np.nan
        for total in self.totals[:, episodes["id"], episodes["seat"]]:
            own = (total["entity"] == episodes["entity"]) & (total["decisions"] > 0)
            own &= total["game_counter"] == episodes["game_counter"]
            lives["mean_value"][own] = total["value"][own] / total["decisions"][own]
        self._listener(lives)


def _with_value(episode: np.dtype) -> np.dtype:
    return record(**fields_of(episode), mean_value="f8")
