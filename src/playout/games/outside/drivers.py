"""One small class for each kind of environment, which tells a pool's seats what happened."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium import spaces

from playout.common.errors import PlayoutError
from playout.games.outside.simulator import Simulator
from playout.games.outside.spaces import space_like
from playout.games.seats import Ending

TERMINAL, TRUNCATED = Ending.TERMINAL.value, Ending.TRUNCATED.value


@dataclass(frozen=True)
class SeatSpaces:
    name: str
    observation: spaces.Space
    action: spaces.Space | None
    """None where a Simulator does not say."""


class Seat(Protocol):
    """What a pool offers a driver."""

    is_due: bool
    """Whether the seat's last report asked it to act."""
    extras: Mapping[str, Callable[[Any], None]]
    """Where to write each further key that groups want."""

    def action(self) -> Any: ...

    def own_replies(self) -> Mapping[str, Any]: ...

    def begin_life(self) -> None:
        """Needed only where a life begins before its first report."""

    def report(self, observation: Any, reward: Any, ending: int, info: Any) -> None:
        """Give the seat its reward since its last report. Unless its life ends, it must act.

        An "action_mask" in the info or the observation restricts that action.
        """

    def allow(self, mask: Any) -> None:
        """Restrict the action that the last report asked for."""


class Driver(ABC):
    seats: Sequence[Seat]

    def __init__(self, env: Any) -> None:
        self.env = env

    @property
    def title(self) -> str:
        return type(getattr(self.env, "unwrapped", self.env)).__name__

    @abstractmethod
    def seat_spaces(self) -> tuple[SeatSpaces, ...]: ...

    @abstractmethod
    def start(self, seed: int | None, options: dict[str, Any] | None) -> bool:
        """Start an episode. Return whether it is over already."""

    @abstractmethod
    def step(self) -> bool:
        """Play the actions that are due. Return whether the episode is over."""

    def extra_space(self, key: str) -> spaces.Space | None:
        """Return the space of a further key, if this game has it."""
        return None

    def attribute(self, name: str) -> Any:
        return getattr(self.env, name)

    def set_attribute(self, name: str, value: Any) -> None:
        setattr(self.env, name, value)

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()


def _ending(terminated: Any, truncated: Any) -> int:
    return (TERMINAL if terminated else 0) | (TRUNCATED if truncated else 0)


class GymnasiumDriver(Driver):
    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        has_masks = env.has_wrapper_attr("action_masks")  # Stable-Baselines3's convention.
        self._masks = env.get_wrapper_attr("action_masks") if has_masks else None

    @property
    def title(self) -> str:
        spec = self.env.unwrapped.spec
        return super().title if spec is None else spec.id

    def seat_spaces(self) -> tuple[SeatSpaces, ...]:
        return (SeatSpaces("player0", self.env.observation_space, self.env.action_space),)

    def start(self, seed: int | None, options: dict[str, Any] | None) -> bool:
        observation, info = self.env.reset(seed=seed, options=options)
        self.seats[0].report(observation, 0.0, 0, info)
        if self._masks:
            self.seats[0].allow(self._masks())
        return False

    def step(self) -> bool:
        seat = self.seats[0]
        result = self.env.step(seat.action())
        try:
            observation, reward, terminated, truncated, info = result
        except (ValueError, TypeError):
            raise PlayoutError(
                "`step` must return five values: observation, reward, terminated, truncated, info."
            ) from None
        ending = _ending(terminated, truncated) if terminated or truncated else 0
        seat.report(observation, reward, ending, info)
        if self._masks and not ending:
            seat.allow(self._masks())
        return ending != 0

    def attribute(self, name: str) -> Any:
        return self.env.get_wrapper_attr(name)

    def set_attribute(self, name: str, value: Any) -> None:
        self.env.set_wrapper_attr(name, value)


class _PettingZooDriver(Driver):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        if not getattr(env, "possible_agents", None):
            raise PlayoutError("A PettingZoo environment needs `possible_agents`, to have seats.")
        self._numbers = {agent: number for number, agent in enumerate(env.possible_agents)}

    @property
    def title(self) -> str:
        return getattr(self.env, "metadata", {}).get("name") or super().title

    def seat_spaces(self) -> tuple[SeatSpaces, ...]:
        return tuple(
            SeatSpaces(str(agent), self.env.observation_space(agent), self.env.action_space(agent))
            for agent in self._numbers
        )

    def _seat(self, agent: Any) -> Seat:
        return self.seats[self._numbers[agent]]


class ParallelDriver(_PettingZooDriver):
    def start(self, seed: int | None, options: dict[str, Any] | None) -> bool:
        observations, infos = self.env.reset(seed=seed, options=options)
        for agent in self.env.agents:
            self._seat(agent).report(observations[agent], 0.0, 0, infos.get(agent))
        return not self.env.agents

    def step(self) -> bool:
        actions = {agent: self._seat(agent).action() for agent in self.env.agents}
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        living = dict.fromkeys(self.env.agents)
        for agent in actions | living:
            ending = _ending(terminations.get(agent), truncations.get(agent))
            if agent in living and ending:
                raise PlayoutError(f"The agent {agent!r} has ended, but is still in `agents`.")
            if agent not in living:  # One that just drops out has died, on its last observation.
                ending = ending or TERMINAL
            seen = observations.get(agent) if ending else observations[agent]
            self._seat(agent).report(seen, rewards.get(agent, 0.0), ending, infos.get(agent))
        return not living


class TurnDriver(_PettingZooDriver):
    def start(self, seed: int | None, options: dict[str, Any] | None) -> bool:
        self.env.reset(seed=seed, options=options)
        for agent in self.env.agents:
            self._seat(agent).begin_life()
        return self._find_mover()

    def step(self) -> bool:
        self.env.step(self._seat(self.env.agent_selection).action())
        return self._find_mover()

    def _find_mover(self) -> bool:
        while self.env.agents:
            observation, reward, terminated, truncated, info = self.env.last()
            ending = _ending(terminated, truncated)
            self._seat(self.env.agent_selection).report(observation, reward, ending, info)
            if not ending:
                return False
            self.env.step(None)
        return True


class SimulatorDriver(Driver):
    env: Simulator
    _has_mask: bool | None = None

    def seat_spaces(self) -> tuple[SeatSpaces, ...]:
        self.env.restart()
        mask = self._first_mask()
        count = self.env.num_action or (None if mask is None else len(mask))
        action = self.env.action_space
        if action is None and count is not None:
            action = spaces.Discrete(count)
        return (SeatSpaces("player0", space_like(self.env.get_key("s"), "s"), action),)

    def extra_space(self, key: str) -> spaces.Space | None:
        value = self._attempt(key)
        return None if value is None or isinstance(value, Exception) else space_like(value, key)

    def start(self, seed: int | None, options: dict[str, Any] | None) -> bool:
        if seed is not None:
            self.env.rng = np.random.default_rng(seed)
        self.env.restart()
        if self._has_mask is None:
            self._has_mask = self._first_mask() is not None
        return self._show(0.0, 0)

    def step(self) -> bool:
        env, seat = self.env, self.seats[0]
        for key, value in seat.own_replies().items():
            env.set_key(key, value)
        env.set_key("a", seat.action())
        flags = [flag() if callable(flag) else flag for flag in (env.terminal, env.truncated)]
        if flags[0] is None or flags[1] is None:
            raise PlayoutError("`terminal` and `truncated` must give True or False, not None.")
        return self._show(env.get_key("r"), _ending(*flags))

    def _show(self, reward: Any, ending: int) -> bool:
        seat = self.seats[0]
        seat.report(self.env.get_key("s"), reward, ending, None)
        if not ending:
            if self._has_mask:
                seat.allow(self.env.get_key("legal"))
            for key, write in seat.extras.items():
                write(self.env.get_key(key))
        return ending != 0

    def _first_mask(self) -> np.ndarray | None:
        """The game has no mask if it treats `legal` like a key that it has never heard of."""
        mask, unheard_of = self._attempt("legal"), self._attempt("no_such_key")
        if not isinstance(mask, Exception):
            return None if mask is None or np.array_equal(mask, unheard_of) else np.asarray(mask)
        if type(mask) is not type(unheard_of):
            raise mask
        return None

    def _attempt(self, key: str) -> Any:
        try:
            return self.env.get_key(key)
        except Exception as error:
            return error


def open_driver(
    source: Callable[..., Any], options: Mapping[str, Any], *, game: int, seed: int
) -> Driver:
    """Create game number `game` from a class or a function, and return its driver."""
    if isinstance(source, type) and issubclass(source, Simulator):
        env = _as_game(source.__new__(source), game, seed)
        env.__init__(**options)  # type: ignore[misc]
        return SimulatorDriver(env)
    made = source(**options)
    if isinstance(made, Simulator):
        return SimulatorDriver(_as_game(made, game, seed))
    if isinstance(made, gymnasium.Env):
        return GymnasiumDriver(made)
    pettingzoo = sys.modules.get("pettingzoo")  # If the user has not imported it, this is not one.
    if pettingzoo and isinstance(made, pettingzoo.ParallelEnv | pettingzoo.AECEnv):
        return (TurnDriver if isinstance(made, pettingzoo.AECEnv) else ParallelDriver)(made)
    raise PlayoutError(
        "A game's function must return a Gymnasium or PettingZoo environment or a Simulator, not "
        f"{type(made).__name__}."
    )


def _as_game(simulator: Simulator, game: int, seed: int) -> Simulator:
    simulator.id, simulator.rng = game, np.random.default_rng([seed, game])
    return simulator
