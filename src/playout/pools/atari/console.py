"""One emulator, and the account of the game that it is playing."""

import zlib
from typing import Any

import numpy as np

from playout.games.atari import roms
from playout.games.atari.game import AtariGame
from playout.games.seats import Ending

STUCK_AFTER = 30
"""Equal choices in a row, after which the breaker plays random actions."""
KEEP_SEED = -1
_FULL_PUSH = [1.0]  # Of a paddle.
_GOES_ON, _TERMINAL, _TRUNCATED = (ending.value for ending in Ending)


class Console:
    """ale-py's vector interface steps all of its games or none, so each game has its own.

    That interface hangs on an action out of range, and on a `recv` that has no `send`.
    """

    def __init__(self, game: AtariGame) -> None:
        protocol = game.protocol
        self._ale = roms.ale().ALEVectorInterface(
            game.rom,
            num_envs=1,
            num_threads=1,
            frame_skip=game.frame_skip,
            stack_num=game.hist_len,
            img_height=game.frame_height,
            img_width=game.frame_width,
            grayscale=not game.colour,
            noop_max=protocol["noop_max"],
            use_fire_reset=protocol["start"] == "fire",
            max_episode_steps=game.max_frames,
            repeat_action_probability=protocol["sticky_actions"],
            full_action_space=game.full_action_space,
            reward_clipping=False,  # The score needs the raw reward.
        )
        self._action_count = len(self._ale.get_action_set())
        self._breaks_runs, self._life_loss_ends = (
            game.env_eval_only,
            protocol["life_loss"] == "ends",
        )
        self.is_running = self.is_random = self.was_capped = False
        self.frames = np.zeros(0, np.uint8)
        self.score = self.steps = self.lives = self._choice = self._repeats = self._digest = 0

    def start(self, seed: int, player_seed: list[int], *, is_random: bool) -> None:
        """Begin a game. With KEEP_SEED its chance runs on, which spares loading the ROM again."""
        frames, info = self._ale.reset([0], [seed])
        self.frames, self.lives = frames[0], info["lives"].item()
        self.is_running, self.is_random, self.was_capped = True, is_random, False
        self.score = self.steps = self._repeats = 0
        self._digest = info["episode_frame_number"].item()
        self._rng = np.random.default_rng(player_seed)

    def begin_step(self, action: int) -> int:
        """Return the action that is really played."""
        if self._breaks_runs:
            self._repeats = self._repeats + 1 if action == self._choice else 1
            self._choice = action
        if self.is_random or self._repeats > STUCK_AFTER:
            action = int(self._rng.integers(self._action_count))
        self._digest = hash((self._digest, action))
        self._ale.send([action], _FULL_PUSH)
        return action

    def finish_step(self) -> tuple[int, int]:
        """Wait for the step. Return its raw reward, and the Ending of its row."""
        frames, rewards, is_over, is_capped, info = self._ale.recv()
        reward, lives = rewards.item(), info["lives"].item()
        # The last life ends with the game, which may be some frames after the count reaches 0.
        ends_life = self._life_loss_ends and 0 < lives < self.lives
        self.frames, self.lives = frames[0], lives
        self.score += reward
        self.steps += 1
        if is_over.item() or is_capped.item():
            self.is_running, self.was_capped = False, not is_over.item()
            return reward, _TRUNCATED if self.was_capped and not ends_life else _TERMINAL
        return reward, _TERMINAL if ends_life else _GOES_ON

    def result(self) -> dict[str, Any]:
        """Return the fields of the finished game's EPISODE record that only the console knows."""
        # Two seeds can give the same game, so what was played and seen counts, and not the seed.
        fingerprint = hash((self._digest, self.score, zlib.crc32(self.frames.tobytes())))
        return {
            "score": self.score,
            "length": self.steps,
            "truncated": self.was_capped,
            "fingerprint": fingerprint % 2**64,
        }
