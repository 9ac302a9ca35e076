"""What the adapters share: a seat's spaces, and what becomes of an illegal action."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from playout.adapters.raster import render_modes
from playout.batching.legality import first_illegal_row
from playout.common.errors import PlayoutError, unknown
from playout.games.contract import Game
from playout.games.layout import Continuous, Discrete, Role
from playout.games.outside.game import PythonGame
from playout.games.outside.spaces import assemble, box, field_at
from playout.games.players import AI_NN, Player
from playout.pools.agents import is_agent

FORFEIT_REWARD = -1.0
FRAMES_PER_SECOND = 30


def learning_seats(game: Game) -> dict[int, Player]:
    if game.facts.shuffles_seats:
        raise PlayoutError(
            "shuffle_player and the adapters do not go together: their agents keep one seat."
        )
    lineup = game.lineup()
    for player in lineup:
        if is_agent(game, player) or player.load:
            raise PlayoutError(f"An adapter seats scripts and {AI_NN} only, not '{player}'.")
    players = {seat: lineup[seat % len(lineup)] for seat in range(game.facts.seats)}
    return {seat: player for seat, player in players.items() if player.type == AI_NN}


def spaces_of(game: Game, seat: int, role: Role) -> tuple[spaces.Space, spaces.Space]:
    """Return a seat's observation space and action space."""
    if isinstance(game, PythonGame):
        own = game.blueprint.seats[seat]
        return own.observation, box((), np.dtype(np.int64)) if own.action is None else own.action
    view, action = role.observation, role.action
    observation = _space(np.dtype((view.dtype, view.shape)), view.low, view.high)
    if isinstance(action, Continuous):
        return observation, box(action.shape, action.dtype, action.low, action.high)
    assert isinstance(action, Discrete)
    choices = (
        spaces.MultiDiscrete([*action.sizes]) if action.shape else spaces.Discrete(action.sizes[0])
    )
    return observation, choices


def metadata_of(game: Game, render_mode: str | None) -> dict[str, Any]:
    if isinstance(game, PythonGame):
        return dict(game.blueprint.metadata)
    if render_mode not in (None, *render_modes(game)):
        raise unknown(f"render_mode of {game.title}:", render_mode, render_modes(game))
    return {"name": game.title, "render_modes": render_modes(game), "render_fps": FRAMES_PER_SECOND}


def unpacked(space: spaces.Space, rows: np.ndarray) -> Any:
    """Return fresh rows of the board in the form of the space's batches."""
    if rows.dtype.names is None:
        return rows
    return assemble(space, lambda path, _: np.ascontiguousarray(field_at(rows, path)))


def row_reader(space: spaces.Space, rows: np.ndarray) -> Callable[[int], Any]:
    """Return a function that copies one of the rows, as it is then, into a member of the space."""

    def leaf_reader(path: Any, leaf: spaces.Space) -> Callable[[int], Any]:
        field = field_at(rows, path)
        if isinstance(leaf, spaces.Discrete):
            return field.item
        return lambda index: field[index, ...].copy()

    return _joined(assemble(space, leaf_reader))


def _joined(readers: Any) -> Callable[[int], Any]:
    if isinstance(readers, dict):
        named = [(key, _joined(reader)) for key, reader in readers.items()]
        return lambda index: {key: read(index) for key, read in named}
    if isinstance(readers, tuple):
        listed = list(map(_joined, readers))
        return lambda index: tuple([read(index) for read in listed])
    return readers


def made_playable(role: Role, actions: np.ndarray, legal: np.ndarray) -> tuple[np.ndarray, Any]:
    """Return actions that compiled rules can be given, and flag the rows that were illegal.

    Numbers are clipped to their limits. An illegal choice becomes the lowest legal one.
    """
    if isinstance(role.action, Continuous):
        if not np.isfinite(actions).all():
            raise PlayoutError(f"An action is not finite: {actions[~np.isfinite(actions)][0]}.")
        return actions.clip(role.action.low, role.action.high), None
    if role.legal is None:
        return actions, None
    assert isinstance(role.action, Discrete)
    rows = np.arange(len(actions))
    if first_illegal_row(role.action, actions, rows, legal) is None:
        return actions, None
    choices = actions.reshape(len(actions), -1)
    masks = [legal[:, part] for part in role.action.parts]
    allowed = np.stack([mask[rows, one] for mask, one in zip(masks, choices.T, strict=True)], 1)
    lowest = np.stack([mask.argmax(axis=1) for mask in masks], 1)
    return np.where(allowed, choices, lowest).reshape(actions.shape), ~allowed.all(axis=1)


def mask_for_sampling(role: Role, legal: np.ndarray) -> Any:
    """Return one seat's mask as `Space.sample` takes it."""
    assert isinstance(role.action, Discrete)
    mask = legal.astype(np.int8)
    return tuple([mask[part] for part in role.action.parts]) if role.action.shape else mask


def _space(dtype: np.dtype, low: Any = -np.inf, high: Any = np.inf) -> spaces.Space:
    """An array of records becomes a Dict of arrays, one for each field."""
    base, shape = dtype.base, dtype.shape
    if base.names is None:
        return box(shape, base, low, high)
    fields = {name: np.dtype((base[name].base, shape + base[name].shape)) for name in base.names}
    return spaces.Dict([(name, _space(field)) for name, field in fields.items()])
