"""Which slots belong to which group or agent."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from playout.batching.group import DECISION_KEYS, OUTCOME_KEYS, SERVICES, VALID, Group
from playout.common.errors import PlayoutError, unknown
from playout.games.layout import Role
from playout.games.players import AI_MCTS, AI_NN, AI_REDUCED_MCTS, Player, Service
from playout.pools.agents import is_agent
from playout.pools.board import Indices
from playout.pools.pool import Pool


def takes(group: Group, player: Player) -> bool:
    """Whether the rows of `player` go to `group`. An agent's go only where it is named."""
    if group.service:
        return group.service in player.services and group.player in (None, player.name)
    if player.type == AI_NN:
        return group.player in (None, player.name)
    return group.player == player.name and not group.reply


@dataclass
class Route:
    """A group, and the role of the seats that it serves."""

    name: str
    group: Group
    role: Role
    pool: Pool
    is_role_open: bool = False
    """Its player has not been seated yet, and the first seat that it gets decides the role."""
    _players: np.ndarray | None = None

    def players(self) -> np.ndarray:
        """Return, for each player of the pool, whether its rows come here."""
        if self._players is None or len(self._players) != len(self.pool.players):
            game, players = self.pool.game, self.pool.players
            self._players = np.array(
                [takes(self.group, p) and not game.is_script(p) for p in players]
            )
        return self._players

    def select(self, slots: Indices) -> Indices:
        """Return those of `slots`, all of them asking for a decision, that belong here."""
        rows = self.pool.board.slots
        slots = slots[self.players()[rows["player"][slots]]]
        if self.group.population is not None:
            slots = slots[rows["population"][slots] == self.group.population]
        return slots

    def stream_count(self) -> int:
        return int(self.players()[self.pool.lineups].sum())


def make_routes(pool: Pool, groups: Mapping[str, Group]) -> dict[str, Route]:
    """Return the route of each group, after checking that together they serve the game."""
    game = pool.game
    seated = list(enumerate(pool.players[number] for number in pool.lineups[0]))
    replied = [key for group in groups.values() for key in group.reply]
    routes = {}
    for name, group in groups.items():
        if group.player not in (None, *_names(pool)):
            if not _awaits_a_player(group, groups):
                raise unknown(f"player in the group {name!r}:", group.player, _names(pool))
            routes[name] = Route(name, group, pool.roles[0], pool, is_role_open=group.acts)
            continue
        served = [(seat, p) for seat, p in seated if takes(group, p) and not game.is_script(p)]
        if not served and group.service is Service.LEAVES:
            raise PlayoutError(
                f"The group {name!r} must reply 'a', or else value the leaves of a player of "
                f"type={AI_MCTS},leaves=network."
            )
        if not served and group.service:
            raise PlayoutError(f"The group {name!r} needs a player of type={AI_REDUCED_MCTS}.")
        if not served:
            raise PlayoutError(
                f"The group {name!r} would never get a row: "
                f"{group.player or 'no player'} is {'not ' if group.player else ''}of type {AI_NN}."
            )
        routes[name] = Route(name, group, game.role_of(*served[0]), pool)
        if not any(is_agent(game, player) for _, player in served):
            _check_keys(routes[name], replied)
        if (group.population or 0) >= max(game.facts.populations, 1):
            raise PlayoutError(
                f"The group {name!r} wants population {group.population}, but the game has only "
                f"{max(game.facts.populations, 1)}, numbered from 0."
            )
    for seat, player in seated:
        check_seating(pool, routes, seat, player)
    return routes


def default_cohorts(pool: Pool, routes: Mapping[str, Route]) -> int:
    if any(route.group.service for route in routes.values()):
        return 1  # A search and its network take turns, so nothing could overlap.
    actors = [route for route in routes.values() if route.group.reply]
    halves_fill = all(route.stream_count() >= 2 * route.group.batchsize for route in actors)
    return 2 if pool.num_games > 1 and halves_fill else 1


def check_seating(pool: Pool, routes: Mapping[str, Route], seat: int, player: Player) -> None:
    """Raise unless `player` can take `seat`, and exactly one group would answer for it."""
    game, role = pool.game, pool.game.role_of(seat, player)
    if role not in pool.roles and player.type not in game.facts.scripts:
        raise PlayoutError(
            f"The player '{player}' has {role}, which this context was not made for."
        )
    if game.is_script(player):
        return
    serving = [route for route in routes.values() if takes(route.group, player)]
    for route in serving:
        if route.is_role_open:
            route.role, route.is_role_open = role, False
        if route.role != role:
            raise PlayoutError(
                f"The group {route.name!r} would mix {route.role} with {role}. Give each player "
                "a group of its own, with Group(player=...)."
            )
    if player.type != AI_NN:
        for service in player.services:
            givers = [repr(route.name) for route in serving if route.group.service is service]
            if len(givers) != 1:
                raise PlayoutError(
                    f"Exactly one group must reply {SERVICES[service]} for the {service.value} of "
                    f"{player.name}, but {' and '.join(givers) or 'none'} would."
                )
        return
    for population in range(max(game.facts.populations, 1)):
        here = [route for route in serving if route.group.population in (None, population)]
        actors = [route for route in here if route.group.reply]
        if len(actors) > 1 or (not actors and game.facts.needs_actions):
            who = player.name + (f", population {population}" if game.facts.populations else "")
            raise PlayoutError(
                f"Exactly one group must reply for {who}, but "
                f"{' and '.join(repr(route.name) for route in actors) or 'none'} would."
            )
        for route in here:
            _check_keys(route, [key for actor in actors for key in actor.group.reply])


def _check_keys(route: Route, replied: list[str]) -> None:
    outcomes = [key for key in OUTCOME_KEYS if key != "final_info"]  # Only some games have it.
    later = () if route.group.reply else (*outcomes, VALID, *replied)
    known = (*DECISION_KEYS, *later, *route.pool.board.sheets[route.role].extras)
    for key in route.group.input:
        if key not in known:
            raise unknown(f"input of the group {route.name!r}:", key, dict.fromkeys(known))


def extra_keys(groups: Mapping[str, Group]) -> tuple[str, ...]:
    """Return the inputs that only the game itself could supply."""
    of_rows = [group for group in groups.values() if not group.service]
    wanted = dict.fromkeys(key for group in of_rows for key in group.input)
    replied = (key for group in groups.values() for key in group.reply)
    known = {*DECISION_KEYS, *OUTCOME_KEYS, VALID, *replied} - {"final_info"}
    return tuple(key for key in wanted if key not in known)


def _awaits_a_player(group: Group, groups: Mapping[str, Group]) -> bool:
    """Whether an unseated name can be one that `assign` brings in, rather than a misspelling."""
    answered_for = {other.player for other in groups.values() if other.reply}
    return group.player in answered_for and len(answered_for) > 1


def _names(pool: Pool) -> list[str]:
    return list(dict.fromkeys(player.name for player in pool.players))
