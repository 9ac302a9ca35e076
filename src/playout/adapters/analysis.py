"""Search one position, outside any context."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.batching import keys
from playout.batching.replies import LeafReader
from playout.common.errors import PlayoutError
from playout.common.options import option_types
from playout.games.contract import CompiledGame, Game
from playout.games.layout import Role
from playout.games.players import AI_MCTS, AI_NN, Player
from playout.games.registry import AnyGame, class_of, make
from playout.pools.compiled import CompiledPool
from playout.pools.pool import PoolOptions
from playout.search import trace
from playout.search.actions import JointActions
from playout.search.forest import Forest, Positions
from playout.search.simulation import in_turns

Evaluator = Callable[[dict[str, Any]], Mapping[str, Any]]
"""Takes `s` and `legal` as NumPy arrays, and returns `pi` and `V`."""

_ONLY = np.zeros(1, np.int64)


@dataclass(frozen=True)
class Analysis:
    """Arrays have one entry for each action. Values are from the side of the player to move."""

    action: int
    value: float
    simulations: int
    visits: np.ndarray
    means: np.ndarray
    """0 for an action that was never visited."""
    priors: np.ndarray
    policy: np.ndarray
    """The shares of the visits, or Gumbel's improved policy."""
    pi: np.ndarray
    """What `action` was drawn from."""


def analyse(
    game: AnyGame,
    moves: Sequence[int] = (),
    *,
    network: Evaluator | None = None,
    seed: int = 0,
    **settings: Any,
) -> Analysis:
    """Search the position that `moves` lead to from the start.

    Args:
        moves: where players take turns, those of all; otherwise those of the game's AI_NN.
        network: values the leaves, in place of playouts. The result of `load_policy` is one,
            and gives a game that is only named the options of its run.
        settings: the keys of an AI_MCTS player, such as `simulations`.
    """
    game = _as_trained(game, network)
    if not isinstance(game, CompiledGame) or not game.facts.needs_actions:
        raise PlayoutError(f"{game.title} cannot be searched: it is not played by compiled rules.")
    if in_turns(game.rules):
        game = dataclasses.replace(game, players=[Player(AI_NN)])
    if not all(one.type == AI_NN or game.is_script(one) for one in game.lineup()):
        raise PlayoutError(f"The players of an analysis must be scripts and an {AI_NN}.")
    options = PoolOptions(num_games=1, seed=seed, workers=0, restart_at_once=False)
    with contextlib.closing(CompiledPool(game, options)) as pool:
        seat = _play(pool, moves)
    seated = pool.players[pool.lineups[0, seat]]
    leaves = "playouts" if network is None else "network"
    if settings.setdefault("leaves", leaves) != leaves or {"type", "load"} & set(settings):
        raise PlayoutError("In an analysis, `network` decides what values the leaves.")
    player = game.checked_player(seated.replace(**settings, type=AI_MCTS))
    role = game.role_of(seat, player)
    params = getattr(network, "params", role)
    if str(trained := Role(params.observation, params.action)) != str(role):
        raise PlayoutError(f"The network was trained with {trained}; this game has {role}.")
    network = getattr(network, "value_leaves", network)  # A policy's sampler is no part of it.
    state, config = pool.states_of(_ONLY), pool.configs_of(_ONLY)
    position = Positions(_ONLY, np.array([seat]), state, config, np.array([seed], np.uint64))
    with contextlib.closing(Forest(game, player, seat)) as forest:
        return think(forest, position, network, forest.options.mcts_seconds, "analysis")


def think(
    forest: Forest, position: Positions, network: Evaluator | None, seconds: float, label: str
) -> Analysis:
    """Search in the forest's first tree, and answer its leaves from `network`."""
    reader, began = LeafReader(forest.role, "the network"), time.perf_counter()
    with contextlib.closing(forest.search(_ONLY, position, seconds)) as searching:
        try:
            leaves = next(searching).arrays
            while network is not None:
                reply = network({key: keys.unpack(one, np.asarray) for key, one in leaves.items()})
                leaves = searching.send(reader.read(reply, None, len(leaves["legal"]))).arrays
        except StopIteration as stop:
            fields = {name: stop.value[0][name] for name in stop.value.dtype.names}
    trace.report(forest, _ONLY, [label], time.perf_counter() - began)
    return Analysis(**{name: one if one.ndim else one.item() for name, one in fields.items()})


def _as_trained(game: AnyGame, network: Evaluator | None) -> Game:
    stored, cls = getattr(network, "game_options", {}), class_of(game)
    if isinstance(game, Game) or not stored or not stored.keys() <= option_types(cls).keys():
        return make(game)
    options = cls.handed_on(stored)
    return make(game, **{name: value for name, value in options.items() if name != "players"})


def _play(pool: CompiledPool, moves: Sequence[int]) -> int:
    """Make the moves, and return the seat that is asked next."""
    seat = _advance(pool, 0)
    for number, move in enumerate(moves, 1):
        role = pool.game.role_of(seat, pool.players[pool.lineups[0, seat]])
        sheet, actions = pool.board.sheets[role], JointActions.of(role.action, pool.game.title)
        is_action = isinstance(move, int | np.integer) and 0 <= move < len(actions)
        if not is_action or not sheet.legal[seat, actions.columns[move]].all():
            raise PlayoutError(f"Move {number}, {move!r}, is not a legal action.")
        sheet.replies["a"][seat] = actions.as_reply(np.array([move]))[0]
        pool.board.slots["answered"][seat] = True
        seat = _advance(pool, number)
    return seat


def _advance(pool: CompiledPool, moves_made: int) -> int:
    slots = pool.board.slots
    while not (due := np.flatnonzero(slots["asks"] & ~slots["answered"])).size:
        pool.send(_ONLY)
        pool.receive()
        if pool.finished_episodes().any():
            raise PlayoutError(f"The game is over after {moves_made} moves.")
    return int(due[0])
