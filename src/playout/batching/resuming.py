"""A context's games and unfinished windows as arrays, from which the same batches follow."""

import json
from collections.abc import Mapping

import numpy as np

from playout.batching.schedule import Schedule
from playout.common.prefixes import under, within
from playout.games.players import format_players, parse_players
from playout.pools.pool import Pool, Snapshot


def state_of(pool: Pool, schedule: Schedule) -> dict[str, np.ndarray]:
    if not pool.signature:  # Games that cannot be copied start over.
        return {}
    state = under("schedule.", schedule.state())
    snapshot = pool.snapshot(np.arange(pool.num_games))
    labels = json.dumps([_form(pool), format_players(snapshot.players)])
    state |= under("games.", snapshot.arrays) | {"labels": np.frombuffer(labels.encode(), "u1")}
    return {name: np.array(array) for name, array in state.items()}


def load_state(pool: Pool, schedule: Schedule, state: Mapping[str, np.ndarray]) -> bool:
    """Return False, and change nothing, if `state` is empty or has another form."""
    if not state:
        return False
    form, players = json.loads(state["labels"].tobytes())
    if form != _form(pool):
        return False
    games = np.arange(pool.num_games)
    seated = tuple(map(pool.game.checked_player, parse_players(players)))
    pool.restore(games, Snapshot(pool.signature, seated, within("games.", state)))
    schedule.keeper.interrupted(games)
    schedule.load_state(within("schedule.", state))
    return True


def _form(pool: Pool) -> str:
    """Names the rules, and the way that unfinished windows are stored where it is a GPU's."""
    if pool.options.lockstep:
        return f"{pool.signature} in lockstep"
    has_frames = any(role.observation.is_history for role in pool.roles)
    return pool.signature + " with whole frames" * bool(pool.options.gpu and has_frames)
