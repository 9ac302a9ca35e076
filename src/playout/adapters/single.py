"""One compiled game as a Gymnasium environment: what `gymnasium.make("playout/...")` returns."""

from typing import Any

import gymnasium
import numpy as np

from playout.adapters import seating
from playout.adapters.stepper import Outcome, Stepper
from playout.adapters.vector import PlayoutVectorEnv, make_vec
from playout.common.errors import PlayoutError
from playout.games.seats import Ending


class PlayoutEnv(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": seating.FRAMES_PER_SECOND}  # noqa: RUF012

    def __init__(self, game: str, render_mode: str | None = None, **options: Any) -> None:
        options = {"workers": 0, "render_mode": render_mode} | options
        self._stepper = stepper = Stepper(game, 1, restart_at_once=False, **options)
        self.observation_space, self.action_space = stepper.observation_space, stepper.action_space
        self.metadata, self.render_mode = stepper.metadata, render_mode
        self._has_ended = False

    @property
    def illegal_actions(self) -> int:
        return self._stepper.illegal_actions

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._has_ended = False
        return self._seen(self._stepper.reset(self._stepper.games, [seed], options))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._has_ended:
            raise PlayoutError("The episode has ended: call reset().")
        outcome = self._stepper.step(np.asarray(action)[None])
        (observation, info), ending = self._seen(outcome), outcome.ending.item()
        self._has_ended = ending != 0
        flags = bool(ending & Ending.TERMINAL), bool(ending & Ending.TRUNCATED)
        return observation, outcome.reward.item(), *flags, info

    def action_masks(self) -> np.ndarray:
        return self._stepper.legal[0].copy()

    def render(self) -> Any:
        return self._stepper.call(self._stepper.games, "render", None)[0]

    def close(self) -> None:
        self._stepper.pool.close()

    def _seen(self, outcome: Outcome) -> tuple[Any, dict[str, Any]]:
        info, role = {}, self._stepper.role
        if role.legal is not None:
            info["action_mask"] = seating.mask_for_sampling(role, self._stepper.legal[0])
        if outcome.illegal is not None:
            info["illegal_action"] = True
        return seating.row_reader(self.observation_space, outcome.s)(0), info


def vector_entry_point(num_envs: int, game: str, **options: Any) -> PlayoutVectorEnv:
    return make_vec(game, num_envs, **options)
