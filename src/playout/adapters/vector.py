"""Any game as a Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from playout.adapters import seating
from playout.adapters.stepper import Outcome, Stepper
from playout.common.errors import PlayoutError, unknown
from playout.games.registry import AnyGame
from playout.games.seats import Ending

_MODES = {mode.name.lower(): mode for mode in AutoresetMode} | {m.value: m for m in AutoresetMode}
_TERMINAL, _TRUNCATED = np.uint8(Ending.TERMINAL), np.uint8(Ending.TRUNCATED)


def make_vec(
    game: AnyGame,
    num_games: int,
    *,
    autoreset_mode: str | AutoresetMode = "next_step",
    **options: Any,
) -> "PlayoutVectorEnv":
    """Return `num_games` of anything that GameContext takes, as a Gymnasium `VectorEnv`.

    Args:
        autoreset_mode: next_step, same_step or disabled, or one of Gymnasium's AutoresetMode.
        options: the game's; and `workers`, `timeout`, `restart_workers`, `render_mode`, and a
            `seed` for a first reset that gives none.
    """
    mode = _MODES.get(str(autoreset_mode).replace("-", "_"), autoreset_mode)
    if not isinstance(mode, AutoresetMode):
        raise unknown("autoreset_mode", mode, ["next_step", "same_step", "disabled"])
    restart_at_once = mode == AutoresetMode.SAME_STEP
    return PlayoutVectorEnv(
        Stepper(game, num_games, restart_at_once=restart_at_once, **options), mode
    )


class PlayoutVectorEnv(VectorEnv):
    def __init__(self, stepper: Stepper, mode: AutoresetMode) -> None:
        self._stepper, self.autoreset_mode = stepper, mode
        self.num_envs, self.render_mode = len(stepper.games), stepper.render_mode
        self.metadata = stepper.metadata | {"autoreset_mode": mode}
        self.single_observation_space = stepper.observation_space
        self.single_action_space = stepper.action_space
        self.observation_space = batch_space(stepper.observation_space, self.num_envs)
        self.action_space = batch_space(stepper.action_space, self.num_envs)
        self._has_ended = np.zeros(self.num_envs, np.bool_)

    @property
    def illegal_actions(self) -> int:
        """How many actions broke a compiled game's mask."""
        return self._stepper.illegal_actions

    @property
    def lost_episodes(self) -> int:
        return self._stepper.pool.lost_episodes

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        count, options = self.num_envs, None if options is None else dict(options)
        if seed is None or isinstance(seed, int | np.integer):
            seed = [None if seed is None else seed + game for game in range(count)]
        chosen = np.asarray((options or {}).pop("reset_mask", np.ones(count, np.bool_)))
        if len(seed) != count or chosen.shape != (count,) or chosen.dtype != np.bool_:
            raise PlayoutError(
                f"A list of seeds, or a reset_mask of booleans, needs {count} entries."
            )
        games = np.flatnonzero(chosen)
        outcome = self._stepper.reset(games, [seed[game] for game in games.tolist()], options)
        self._has_ended[games] = False
        outcome.s[self._has_ended] = self._stepper.final_s[self._has_ended]
        return seating.unpacked(self.single_observation_space, outcome.s), self._infos(outcome)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self.autoreset_mode == AutoresetMode.DISABLED and self._has_ended.any():
            raise PlayoutError(f"Game {self._has_ended.argmax()} has ended, and must be reset.")
        outcome = self._stepper.step(actions)
        infos, ending = self._infos(outcome), outcome.ending
        if self.autoreset_mode != AutoresetMode.SAME_STEP:
            self._has_ended = ending != 0
        elif np.count_nonzero(ending):
            self._add_finals(infos, ending != 0)
        observations = seating.unpacked(self.single_observation_space, outcome.s)
        return observations, outcome.reward, ending & _TERMINAL != 0, ending >= _TRUNCATED, infos

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of every game, or return an attribute that is not one."""
        return tuple(self._stepper.call(self._stepper.games, name, (args, kwargs)))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise PlayoutError(f"{len(values)} values were given for {self.num_envs} games.")
        self._stepper.set_attribute(self._stepper.games, name, values)

    def close_extras(self, **kwargs: Any) -> None:
        self._stepper.pool.close()

    def __enter__(self) -> "PlayoutVectorEnv":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _infos(self, outcome: Outcome) -> dict[str, Any]:
        infos: dict[str, Any] = {}
        is_same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        # In the order of the games, since the first value of a key decides its dtype.
        for game, key, info in sorted(outcome.infos, key=lambda entry: entry[0]):
            self._add_info(infos, {key: info} if is_same_step and key != "info" else info, game)
        if self._stepper.role.legal is not None:
            infos["action_mask"] = self._stepper.legal.astype(np.int8)
            infos["_action_mask"] = np.ones(self.num_envs, np.bool_)
        if outcome.illegal is not None and outcome.illegal.any():
            infos["illegal_action"], infos["_illegal_action"] = (
                outcome.illegal,
                outcome.illegal.copy(),
            )
        return infos

    def _add_info(self, vector_infos: dict, env_info: dict, env_num: int) -> dict[str, Any]:
        """Gymnasium types a key by its first value, so a 0 would turn a later 0.5 into 0."""
        for key, value in env_info.items():
            column = vector_infos.get(key)
            if isinstance(column, np.ndarray) and column.dtype not in (type(value), object):
                vector_infos[key] = _with_room_for(value, column)
        return super()._add_info(vector_infos, env_info, env_num)

    def _add_finals(self, infos: dict[str, Any], ended: np.ndarray) -> None:
        finals = np.full(self.num_envs, None, object)
        for game in np.flatnonzero(ended).tolist():
            finals[game] = self._stepper.final_observation(game)
        infos.setdefault("final_info", {})
        infos |= {"final_obs": finals, "_final_obs": ended, "_final_info": ended.copy()}


def _with_room_for(value: Any, column: np.ndarray) -> np.ndarray:
    """Return one value for each game, in a type that also holds `value` as it is."""
    is_array = isinstance(value, int | float | np.generic | np.ndarray)
    kinds = {np.asarray(value).dtype.kind, column.dtype.kind} if is_array else {"O"}
    if is_array and np.shape(value) == column.shape[1:] and (len(kinds) == 1 or kinds <= {*"biuf"}):
        return column.astype(np.promote_types(column.dtype, np.asarray(value).dtype), copy=False)
    return np.fromiter(column, object, len(column))
