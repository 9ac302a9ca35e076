"""Tiny Gymnasium, PettingZoo and Simulator games, some of which misbehave on request."""

import os
import signal
import time

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces

import playout


class Reuser(gymnasium.Env):
    """Counts to 3. It returns one array and one info, which step and reset change in place."""

    observation_space = spaces.Box(0, 9, (2,), np.float32)
    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, length=3, trouble=None, pause=0.0):
        self.length, self.trouble, self.pause = length, trouble, pause
        self.observation, self.info = np.zeros(2, np.float32), {"nested": {}}
        if trouble == "construction":
            raise OSError("no licence")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.trouble == "reset":
            raise KeyError("no level")
        self.observation[:] = 0, self.np_random.integers(9)
        self.info["nested"]["count"] = 0
        return self.observation, self.info

    def step(self, action):
        time.sleep(self.pause) if self.pause else None
        self.observation[0] += 1
        self.info["nested"]["count"] += 1
        if self.trouble and self.observation[0] == 2:
            return self.misbehave()
        return self.observation, action, self.observation[0] == self.length, False, self.info

    def misbehave(self):
        if self.trouble == "step":
            raise ZeroDivisionError("the pole is gone")
        if self.trouble == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.trouble == "hang":
            time.sleep(600)
        observation = {"shape": np.zeros(1), "text": ["a", "b"]}.get(self.trouble, self.observation)
        return observation, np.nan if self.trouble == "reward" else 0, False, False, {}


class Nested(gymnasium.Env):
    """Shows a random member of a nested space, and the last action in its info."""

    def __init__(self, mixed=True):
        inner = spaces.Tuple([spaces.Discrete(4, start=2), spaces.MultiBinary((2, 2))])
        self.observation_space = spaces.Dict(
            [
                ("z", spaces.Box(-1, 1, (3,), np.float64)),
                ("inner", inner),
                ("bytes", spaces.Box(0, 255, (2, 1), np.uint8)),
                ("dice", spaces.MultiDiscrete([6, 6], start=[1, 1])),
            ]
        )
        last = spaces.Box(-2, 2, (2,)) if mixed else spaces.Box(-3, 3, (), np.int8)
        choices = spaces.Tuple(
            [spaces.MultiDiscrete([[2, 3]], start=[[5, -1]]), spaces.MultiBinary(2)]
        )
        self.action_space = spaces.Dict(
            {"pick": spaces.Discrete(3), "choices": choices, "push": last}
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1000)))
        return self.observation_space.sample(), options or {}

    def step(self, action):
        assert action in self.action_space, action
        info = {"action": spaces.flatten(self.action_space, action)}
        if self.np_random.random() < 0.5:
            info["sometimes"] = 0
        backwards = dict(reversed(self.observation_space.sample().items()))
        return backwards, 0.1, self.np_random.random() < 0.2, self.np_random.random() < 0.2, info


class Spotlight(gymnasium.Env):
    """One step: say in which half of an image the light is."""

    observation_space = spaces.Box(0, 255, (24, 20, 3), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        row, self.column = self.np_random.integers(16, size=2)
        self.image = np.zeros((24, 20, 3), np.uint8)
        self.image[row : row + 4, self.column : self.column + 4, 1] = 255
        return self.image, {}

    def step(self, action):
        return self.image, float(action == (self.column >= 8)), True, False, {}


class Shifts(pettingzoo.ParallelEnv):
    """Each agent works from one step to another, and earns its action. Time is up at step 5."""

    metadata = {"name": "shifts"}  # noqa: RUF012
    possible_agents = ("early", "late", "all day")
    hours = dict(zip(possible_agents, [(0, 2), (2, 4), (0, 9)], strict=True))  # noqa: RUF012

    def observation_space(self, agent):
        return spaces.Discrete(6)

    def action_space(self, agent):
        return spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        self.clock, self.agents = 0, ["early", "all day"]
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        assert list(actions) == self.agents
        self.clock += 1
        self.agents = [
            name for name, (start, end) in self.hours.items() if start <= self.clock < end
        ]
        present = [*dict.fromkeys([*actions, *self.agents])]
        terminations = {name: name not in self.agents for name in present}
        self.agents *= self.clock < 5
        rewards = {name: actions.get(name, 100) for name in present}
        truncations = dict.fromkeys(present, self.clock == 5)
        return dict.fromkeys(present, self.clock), rewards, terminations, truncations, {}


class Ledger(playout.Simulator):
    """Adds up its actions, each times the `weight` that came with it. It describes no action."""

    def restart(self):
        self.total, self.steps, self.weight = 0.0, 0, 1.0
        self.luck = self.rng.integers(1_000_000)

    def terminal(self):
        return self.steps == 3

    def get_key(self, key):
        s = np.array([self.steps, self.total], np.float32)
        return {"s": s, "r": self.total, "who": {"id": self.id, "luck": self.luck}}[key]

    def set_key(self, key, value):
        assert key in ("a", "weight")
        if key == "weight":
            self.weight = value
        else:
            self.total, self.steps = self.total + self.weight * np.sum(value), self.steps + 1


class Pennies(pettingzoo.ParallelEnv):
    """Two agents show a coin at once. The first wins if they match."""

    metadata = {"name": "pennies"}  # noqa: RUF012
    possible_agents = ("even", "odd")

    def observation_space(self, agent):
        return spaces.Box(0, 1, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self._seen(), {agent: {} for agent in self.agents}

    def step(self, actions):
        reward = 1.0 if actions["even"] == actions["odd"] else -1.0
        flags, self.agents = dict.fromkeys(self.agents, True), []
        cut = dict.fromkeys(flags, False)
        return (
            self._seen(),
            {"even": reward, "odd": -reward},
            flags,
            cut,
            {agent: {} for agent in flags},
        )

    def _seen(self):
        return {
            agent: np.full(1, seat, np.float32) for seat, agent in enumerate(self.possible_agents)
        }
