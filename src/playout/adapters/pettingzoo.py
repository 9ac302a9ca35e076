"""A compiled game as a PettingZoo environment, parallel or turn by turn."""

from typing import Any

import numpy as np
from gymnasium import spaces

from playout.adapters.world import Events, World
from playout.common.errors import PlayoutError, needs_extra
from playout.games.contract import CompiledGame
from playout.games.players import AI_NN
from playout.games.registry import AnyGame, make

with needs_extra("pettingzoo", "pettingzoo"):
    from pettingzoo import AECEnv, ParallelEnv


def make_pettingzoo(
    game: AnyGame,
    *,
    parallel: bool | None = None,
    render_mode: str | None = None,
    debug: bool = False,
    **options: Any,
) -> "Parallel | TurnByTurn":
    """Return one game as a PettingZoo environment, with an agent for each AI_NN seat.

    Args:
        parallel: a `ParallelEnv`, or an `AECEnv`. By default the latter for games of turns.
        options: the game's. Unless they name `players`, every seat is an agent, with the first
            player's settings.
    """
    made = make(game, **options)
    if not isinstance(made, CompiledGame):
        raise PlayoutError(f"make_pettingzoo serves compiled games; {made.title} is not one.")
    if "players" not in options and made is not game:
        made = make(made, players=[made.lineup()[0].replace(type=AI_NN, name="")])
    assert isinstance(made, CompiledGame)
    is_parallel = not made.facts.takes_turns if parallel is None else parallel
    return (Parallel if is_parallel else TurnByTurn)(World(made, render_mode, debug=debug))


class _OverWorld:
    def __init__(self, world: World) -> None:
        self._world, self.render_mode = world, world.render_mode
        self.metadata = world.metadata | {"is_parallelizable": False}
        self.agents: list[str] = []
        if world.possible_agents:  # Agents that are born have no fixed list.
            self.possible_agents = world.possible_agents

    @property
    def illegal_actions(self) -> int:
        return self._world.illegal_actions

    def observation_space(self, agent: str) -> spaces.Space:
        return self._world.spaces_of(agent)[0]

    def action_space(self, agent: str) -> spaces.Space:
        return self._world.spaces_of(agent)[1]

    def render(self) -> np.ndarray | None:
        return self._world.render()

    def close(self) -> None:
        self._world.close()


class Parallel(_OverWorld, ParallelEnv):
    """An agent whose info has `acts` False has no decision in this step: its action is ignored."""

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        events = self._world.reset(seed)
        self.agents = self._world.living
        return events.observations, events.infos

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        events = self._world.step(actions)
        self.agents = self._world.living
        return (*events,)


class TurnByTurn(_OverWorld, AECEnv):
    """Agents that are due together are asked one after another, and the game then moves on."""

    agent_selection: str
    _cumulative_rewards: dict[str, float]

    def reset(self, seed: int | None = None, options: dict | None = None) -> None:
        self.agents, self._cumulative_rewards, self._skip_agent_selection = [], {}, None
        self._take(self._world.reset(seed))

    def observe(self, agent: str) -> Any:
        return self._observations[agent]

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self._world.put(agent, {agent: action})  # A misshapen action raises now, not later.
        # A copy, since the caller may use its array or tensor again for the next agent.
        kept = action if isinstance(action, int | np.integer) else np.asarray(action).copy()
        self._actions[agent], self._cumulative_rewards[agent] = kept, 0
        self._clear_rewards()
        if waiting := [other for other in self._world.due if other not in self._actions]:
            self.agent_selection = waiting[0]
        else:
            self._take(self._world.step(self._actions))

    def _take(self, events: Events) -> None:
        self._observations, self.rewards, self.terminations, self.truncations, self.infos = events
        self._actions: dict[str, Any] = {}
        for agent in self.rewards:
            if agent not in self._cumulative_rewards:
                self.agents.append(agent)
                self._cumulative_rewards[agent] = 0
        self._accumulate_rewards()
        self.agent_selection = (self._world.due or self.agents)[0]
        self._deads_step_first()
