"""One compiled game as named agents, which both PettingZoo interfaces dress."""

import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from playout.adapters import seating
from playout.adapters.raster import pixels
from playout.common.errors import PlayoutError
from playout.common.options import Seed, checked
from playout.games.contract import CompiledGame
from playout.games.layout import Role
from playout.games.outside.actions import ActionCodec
from playout.games.players import AI_NN
from playout.games.seats import Ending
from playout.pools.board import Sheet
from playout.pools.compiled import CompiledPool
from playout.pools.pool import PoolOptions

_ONLY = np.arange(1)


class Events(NamedTuple):
    """By agent, for all that lived during a step."""

    observations: dict[str, Any]
    rewards: dict[str, float]
    terminations: dict[str, bool]
    truncations: dict[str, bool]
    infos: dict[str, dict[str, Any]]


class _Chair:
    """An agent's seat on the board. Single numbers are handled in Python, where NumPy is slow."""

    def __init__(self, role: Role, sheet: Sheet, seat: int, own_spaces: tuple[Any, Any]) -> None:
        self._role, self._seat, self._codec = role, seat, ActionCodec(own_spaces[1])
        self._legal, self._actions = sheet.legal[seat], sheet.replies["a"]
        self._now, self._last = (
            seating.row_reader(own_spaces[0], s) for s in (sheet.s, sheet.final_s)
        )

    def put(self, action: Any) -> bool:
        """Return whether the action was legal."""
        is_index = self._codec.is_index and isinstance(action, int | np.integer)
        if is_index and 0 <= action < len(self._legal) and self._legal[int(action)]:
            self._actions[self._seat] = action
            return True
        flat = self._codec.encode(np.asarray(action)[None], 1)
        flat, illegal = seating.made_playable(self._role, flat, self._legal[None])
        self._actions[self._seat] = flat[0]
        return illegal is None

    def observation(self, *, has_died: bool) -> Any:
        """An agent that has died is no longer observed, but its last row kept what it saw."""
        seen = (self._last if has_died else self._now)(self._seat)
        if self._role.legal is None:
            return seen
        mask = seating.mask_for_sampling(self._role, self._legal)
        return {"observation": seen, "action_mask": mask}


class World:
    """An agent is named as its player is; where agents are born, agent0, agent1, ... by birth."""

    def __init__(self, game: CompiledGame, render_mode: str | None, *, debug: bool) -> None:
        self.game, self.render_mode = game, render_mode
        self.metadata = seating.metadata_of(game, render_mode)
        players = seating.learning_seats(game)
        if not players:
            raise PlayoutError(f"PettingZoo needs an {AI_NN} seat; players has none.")
        self._roles = {seat: game.role_of(seat, player) for seat, player in players.items()}
        are_named = len({player.name for player in players.values()}) == len(players)
        self._names = {
            seat: one.name if are_named else f"player{seat}" for seat, one in players.items()
        }
        self._plain = {
            seat: seating.spaces_of(game, seat, role) for seat, role in self._roles.items()
        }
        self._spaces = {seat: self._with_mask(seat) for seat in players}
        self._seats = {} if game.facts.populations else {n: s for s, n in self._names.items()}
        self.possible_agents = list(self._seats)
        self._pool = CompiledPool(
            game, PoolOptions(num_games=1, workers=0, restart_at_once=False, debug=debug)
        )
        tables, sheets = self._pool.tables, self._pool.board.sheets
        self._asks, self._entities = tables.slots["asks"], tables.slots["entity"]
        self._is_living, self._scores = tables.accounts["living"], tables.accounts["score"]
        self._is_running, self._logged = tables.ledgers["running"], tables.ledgers["logged"]
        self._chairs = {
            seat: _Chair(role, sheets[role], seat, self._plain[seat])
            for seat, role in self._roles.items()
        }
        self._paid: dict[str, float] = {}  # The living agents, with the reward that each has had.
        self._is_seeded = False
        self.illegal_actions = 0

    @property
    def living(self) -> list[str]:
        return list(self._paid)

    @property
    def due(self) -> list[str]:
        asks = self._asks.tolist()
        return [agent for agent in self._paid if asks[self._seats[agent]]]

    def spaces_of(self, agent: str) -> tuple[spaces.Space, spaces.Space]:
        return self._spaces[self._seats.get(agent, next(iter(self._spaces)))]

    def reset(self, seed: int | None) -> Events:
        if seed is None and not self._is_seeded:
            seed = secrets.randbits(63)
        self._is_seeded, self._paid = True, {}
        self._pool.abandon(_ONLY)
        self._pool.reseed(_ONLY, [checked("seed", seed, Seed | None)])
        while not self._asks.any():  # An episode may end before anyone acts.
            self._advance()
        events = self._events([])
        self._paid = dict.fromkeys(self._paid, 0.0)  # A reset has no rewards, so these come later.
        return events._replace(rewards=dict(self._paid))

    def step(self, actions: Mapping[str, Any]) -> Events:
        """Play the actions of the agents that are due; those of the others are ignored."""
        if not self._paid:
            raise PlayoutError("No episode is under way: call reset().")
        offenders = [agent for agent in self.due if not self.put(agent, actions)]
        self.illegal_actions += len(offenders)
        events = (
            self._forfeit(offenders) if offenders and self.game.facts.has_winner else self._play()
        )
        for agent in offenders:
            events.infos[agent]["illegal_action"] = True
        return events

    def put(self, agent: str, actions: Mapping[str, Any]) -> bool:
        """Put an agent's action on the board, and return whether it was legal."""
        if actions.get(agent) is None:
            raise PlayoutError(f"The agent {agent!r} must act, but was given no action.")
        return self._chairs[self._seats[agent]].put(actions[agent])

    def render(self) -> np.ndarray | None:
        return pixels(self._pool.picture(0)) if self.render_mode else None

    def close(self) -> None:
        self._pool.close()

    def _play(self) -> Events:
        ended = self._advance()
        while self._is_running.item() and True not in self._asks.tolist():
            ended += self._advance()
        return self._events(ended)

    def _advance(self) -> list[Any]:
        """Return the records of the lives that have ended."""
        self._pool.advance_here(_ONLY)
        return list(self._pool.episodes(_ONLY)) if self._logged.item() else []

    def _events(self, ended: list[Any]) -> Events:
        events = Events({}, {}, {}, {}, {})
        self._pool.observe_all(_ONLY)
        for life in ended:
            if (
                life["seat"] in self._roles
                and (agent := self._name(life["seat"], life["entity"])) in self._paid
            ):
                ending = Ending.TRUNCATED if life["truncated"] else Ending.TERMINAL
                is_alive = self._pool.tables.states["seats"]["alive"][0, life["seat"]]
                has_died = bool(self.game.facts.populations or not is_alive)
                self._tell(events, agent, life["score"] - self._paid.pop(agent), ending, has_died)
        living, scores = self._is_living.tolist(), self._scores.tolist()
        for seat in self._roles:
            if living[seat]:
                agent = self._name(seat, self._entities.item(seat))
                self._seats[agent] = seat
                self._tell(events, agent, scores[seat] - self._paid.get(agent, 0.0))
                self._paid[agent] = scores[seat]
        return events

    def _forfeit(self, offenders: list[str]) -> Events:
        events, paid, self._paid = Events({}, {}, {}, {}, {}), self._paid, {}
        for agent in paid:
            reward = seating.FORFEIT_REWARD if agent in offenders else -seating.FORFEIT_REWARD
            self._tell(events, agent, reward, Ending.TERMINAL)
        return events

    def _tell(
        self,
        events: Events,
        agent: str,
        reward: float,
        ending: Ending | None = None,
        has_died: bool = False,
    ) -> None:
        seat = self._seats[agent]
        events.observations[agent] = self._chairs[seat].observation(has_died=has_died)
        events.rewards[agent] = float(reward)
        events.terminations[agent] = ending is not None and ending == Ending.TERMINAL
        events.truncations[agent] = ending is not None and ending == Ending.TRUNCATED
        events.infos[agent] = {"acts": ending is None and self._asks.item(seat)}

    def _name(self, seat: int, entity: int) -> str:
        return f"agent{entity}" if self.game.facts.populations else self._names[seat]

    def _with_mask(self, seat: int) -> tuple[Any, Any]:
        """As in PettingZoo's own board games, a mask travels inside the observation."""
        (observation, action), role = self._plain[seat], self._roles[seat]
        if role.legal is None:
            return observation, action
        sizes = np.atleast_1d(action.nvec if role.action.shape else action.n)  # type: ignore[attr-defined]
        masks = [spaces.Box(0, 1, (int(size),), np.int8) for size in sizes]
        mask = spaces.Tuple(masks) if role.action.shape else masks[0]
        return spaces.Dict({"observation": observation, "action_mask": mask}), action
