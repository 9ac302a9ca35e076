"""Any game as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from playout.adapters import seating
from playout.adapters.stepper import Outcome, Stepper
from playout.common.errors import PlayoutError, needs_extra
from playout.games.registry import AnyGame
from playout.games.seats import Ending

with needs_extra("sb3", "stable_baselines3"):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv


def make_sb3(game: AnyGame, num_games: int, **options: Any) -> "PlayoutVecEnv":
    """Return `num_games` of a game as a `VecEnv`. The options are those of `make_vec`."""
    return PlayoutVecEnv(Stepper(game, num_games, restart_at_once=True, **options))


class PlayoutVecEnv(VecEnv):
    """It reports finished episodes as Monitor does, so that the trainer can log their returns."""

    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper
        super().__init__(len(stepper.games), stepper.observation_space, stepper.action_space)
        self.metadata = stepper.metadata | self.metadata
        self._scores, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise PlayoutError("Reset options must be the same for every game.")
        outcome = self._stepper.reset(self._stepper.games, self._seeds, self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        self._scores[:] = self._lengths[:] = 0
        self.reset_infos = self._infos(outcome, "info")
        return seating.unpacked(self.observation_space, outcome.s)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = np.array(actions)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        outcome = self._stepper.step(self._actions)
        infos, dones = self._infos(outcome, "info"), outcome.ending != 0
        self._scores += outcome.reward
        self._lengths += 1
        finals = {game: info for game, key, info in outcome.infos if key == "final_info"}
        for game in np.flatnonzero(dones).tolist():
            score, length = self._scores.item(game), self._lengths.item(game)
            self.reset_infos[game] = infos[game]
            final = finals.get(game, {})
            if self._stepper.game.facts.has_raw_scores:  # A lost life has no score.
                score, length = final.get("score"), final.get("length")
            episode = {"r": score, "l": length, "t": time.time() - self._began}
            infos[game] = {
                **({} if score is None else {"episode": episode}),
                **final,
                "TimeLimit.truncated": outcome.ending.item(game) == Ending.TRUNCATED,
                "terminal_observation": self._stepper.final_observation(game),
            }
        self._scores[dones] = self._lengths[dones] = 0
        for game in () if outcome.illegal is None else np.flatnonzero(outcome.illegal).tolist():
            infos[game]["illegal_action"] = True
        observations = seating.unpacked(self.observation_space, outcome.s)
        return observations, outcome.reward.astype(np.float32), dones, infos

    def close(self) -> None:
        self._stepper.pool.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return self._stepper.call(self._chosen(indices), attr_name, None)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        games = self._chosen(indices)
        self._stepper.set_attribute(games, attr_name, [value] * len(games))

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        return self._stepper.call(self._chosen(indices), method_name, (args, kwargs))

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [wrapper_class is Monitor] * len(self._chosen(indices))

    def _chosen(self, indices: Any) -> np.ndarray:
        return self._stepper.games[list(self._get_indices(indices))]

    def _infos(self, outcome: Outcome, wanted: str) -> list[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for game, key, info in outcome.infos:
            if key == wanted:
                infos[game] = info
        return infos
