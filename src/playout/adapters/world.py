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
from playout.games.outside.actions import ActionCodec
from playout.games.players import AI_NN
from playout.games.seats import Ending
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
        self._codecs = {seat: ActionCodec(pair[1]) for seat, pair in self._plain.items()}
        self._seats = {} if game.facts.populations else {n: s for s, n in self._names.items()}
        self.possible_agents = list(self._seats)
        self._pool = CompiledPool(
            game, PoolOptions(num_games=1, workers=0, restart_at_once=False, debug=debug)
        )
        self._paid: dict[str, float] = {}  # The living agents, with the reward that each has had.
        self._is_seeded = False
        self.illegal_actions = 0

    @property
    def living(self) -> list[str]:
        return list(self._paid)

    @property
    def due(self) -> list[str]:
        return [agent for agent in self._paid if self._pool.board.slots["asks"][self._seats[agent]]]

    def spaces_of(self, agent: str) -> tuple[spaces.Space, spaces.Space]:
        return self._spaces[self._seats.get(agent, next(iter(self._spaces)))]

    def reset(self, seed: int | None) -> Events:
        if seed is None and not self._is_seeded:
            seed = secrets.randbits(63)
        self._is_seeded, self._paid = True, {}
        self._pool.abandon(_ONLY)
        self._pool.reseed(_ONLY, [checked("seed", seed, Seed | None)])
        while not self._pool.board.slots["asks"].any():  # An episode may end before anyone acts.
            self._advance()
        events = self._events(np.zeros(0, self._pool.tables.log.dtype))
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
        seat = self._seats[agent]
        role, here = self._roles[seat], slice(seat, seat + 1)
        flat = self._codecs[seat].encode(np.asarray(actions[agent])[None], 1)
        flat, illegal = seating.made_playable(role, flat, self._pool.board.sheets[role].legal[here])
        self._pool.put_actions(role, here, flat)
        return illegal is None

    def render(self) -> np.ndarray | None:
        return pixels(self._pool.picture(0)) if self.render_mode else None

    def close(self) -> None:
        self._pool.close()

    def _play(self) -> Events:
        ended = []
        while True:
            ended.append(self._advance())
            if self._pool.board.slots["asks"].any() or not self._pool.tables.ledgers["running"][0]:
                return self._events(np.concatenate(ended))

    def _advance(self) -> np.ndarray:
        self._pool.send(_ONLY)
        return self._pool.episodes(self._pool.receive())

    def _events(self, ended: np.ndarray) -> Events:
        pool, events = self._pool, Events({}, {}, {}, {}, {})
        pool.observe_all(_ONLY)
        for life in ended:
            if (
                life["seat"] in self._roles
                and (agent := self._name(life["seat"], life["entity"])) in self._paid
            ):
                ending = Ending.TRUNCATED if life["truncated"] else Ending.TERMINAL
                self._tell(events, agent, life["score"] - self._paid.pop(agent), ending)
        rows, accounts = pool.board.slots, pool.tables.accounts
        for seat in self._roles:
            if accounts["living"][seat]:
                agent = self._name(seat, rows["entity"][seat])
                self._seats[agent] = seat
                self._tell(
                    events, agent, accounts["score"][seat] - self._paid.get(agent, 0.0), Ending.NONE
                )
                self._paid[agent] = float(accounts["score"][seat])
        return events

    def _forfeit(self, offenders: list[str]) -> Events:
        events, paid, self._paid = Events({}, {}, {}, {}, {}), self._paid, {}
        for agent in paid:
            reward = seating.FORFEIT_REWARD if agent in offenders else -seating.FORFEIT_REWARD
            self._tell(events, agent, reward, Ending.TERMINAL, is_current=True)
        return events

    def _tell(
        self, events: Events, agent: str, reward: float, ending: Ending, *, is_current: bool = False
    ) -> None:
        seat = self._seats[agent]
        role, state = self._roles[seat], self._pool.tables.states[0]
        sheet = self._pool.board.sheets[role]
        # An agent that has died is no longer observed, but its last row kept what it saw.
        has_died = (
            ending
            and not is_current
            and (self.game.facts.populations or not state["seats"]["alive"][seat])
        )
        seen = seating.single(self._plain[seat][0], sheet.final_s if has_died else sheet.s, seat)
        if role.legal is not None:
            seen = {
                "observation": seen,
                "action_mask": seating.mask_for_sampling(role, sheet.legal[seat]),
            }
        events.observations[agent], events.rewards[agent] = seen, float(reward)
        events.terminations[agent] = ending == Ending.TERMINAL
        events.truncations[agent] = ending == Ending.TRUNCATED
        events.infos[agent] = {"acts": bool(self._pool.board.slots["asks"][seat]) and not ending}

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
