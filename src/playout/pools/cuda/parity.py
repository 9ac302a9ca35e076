"""Play the same games on a GPU and on the CPU, and find where they differ."""

import contextlib
import dataclasses
from collections.abc import Iterator

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.contract import CompiledGame
from playout.games.random_play import random_actions
from playout.games.records import differences
from playout.pools.board import Indices
from playout.pools.compiled import CompiledPool
from playout.pools.cuda.kernel import MOST_ADVANCES
from playout.pools.cuda.pool import CudaPool
from playout.pools.pool import PoolOptions

_GAMES, _ROUNDS = 33, 24  # More than one warp.
_ROUNDING = {"rtol": 1e-5, "atol": 1e-7}
_trusted: set[tuple[object, ...]] = set()


def open_checked(game: CompiledGame, options: PoolOptions) -> CudaPool:
    """Return a pool on the GPU, once a few games there have gone as they do on the CPU."""
    pool = CudaPool(game, options)
    config = repr(game.rules.config)
    key = (pool.gpu, pool.signature, config, tuple(pool.players), options.lockstep)
    if key not in _trusted:
        trial = dataclasses.replace(options, num_games=min(options.num_games, _GAMES))
        if difference := first_difference(game, trial, _ROUNDS):
            raise PlayoutError(
                f"{game.title} plays differently on the GPU: {difference}. `playout check` finds "
                "rules that read outside an array or trust their scratch. Use games_on='cpu'."
            )
        _trusted.add(key)
    return pool


def first_difference(game: CompiledGame, options: PoolOptions, rounds: int) -> str | None:
    """Answer both pools with the same random actions, and compare all that they write.

    Floats must be equal too, unless the rules call a function such as sin. Then they may differ
    by rounding, and each round starts from the CPU's states, so that this cannot add up.
    """
    options = dataclasses.replace(options, workers=0, keep_final=True)
    games, rng = np.arange(options.num_games), np.random.default_rng(options.seed)
    on_cpu = dataclasses.replace(options, gpu=None, lockstep=False)
    with contextlib.closing(CompiledPool(game, on_cpu)) as cpu:
        gpu = CudaPool(game, options)
        tolerance = _ROUNDING if gpu.kernel.binary.inexact_functions else {}
        for number in range(rounds):
            episodes = _advance(cpu, games, until_asked=options.lockstep)
            gpu.send(games)
            gpu.receive()
            gpu.catch_up()
            theirs = gpu.take_episodes() if options.lockstep else gpu.episodes(games)
            for name, ours, twin in _pairs(cpu, gpu, games, episodes, theirs):
                if ours.shape != twin.shape:
                    return f"in round {number} there are {len(twin)} {name} against {len(ours)}"
                for difference in differences(twin, ours, name, **tolerance):
                    return f"in round {number}, {difference} on the CPU"
            if tolerance:
                gpu.tables.states[games] = cpu.states_of(games)
            for role, sheet in cpu.board.sheets.items():
                actions = random_actions(role.action, sheet.legal, rng)
                for pool in (cpu, gpu):
                    pool.put_actions(role, slice(None), actions)
    return None


def _advance(pool: CompiledPool, games: Indices, *, until_asked: bool) -> np.ndarray:
    """Return the episodes that ended, game by game."""
    rows, parts = pool.board.slots, []
    closed = np.zeros(len(rows), np.bool_)
    for _ in range(MOST_ADVANCES if until_asked else 1):
        pool.send(games)
        parts.append(pool.episodes(pool.receive()))
        closed |= rows["closes"]
        asks = rows["asks"].reshape(pool.seats, -1)[:, games]
        if not len(games := games[~asks.any(0)]):
            break
    rows["closes"] = closed
    episodes = np.concatenate(parts)
    return episodes[episodes["id"].argsort(kind="stable")]


def _pairs(
    cpu: CompiledPool, gpu: CudaPool, games: Indices, *episodes: np.ndarray
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    yield "state", cpu.states_of(games), gpu.states_of(games)
    for name in ("slots", "accounts", "ledgers"):
        yield name, getattr(cpu.tables, name), getattr(gpu.tables, name)
    yield "episodes", episodes[0], episodes[1]
    slots = np.flatnonzero(cpu.board.slots["asks"] | cpu.board.slots["closes"])
    for role, sheet in cpu.board.sheets.items():
        for key in ("s", "legal", "final_s"):
            yield key, getattr(sheet, key)[slots], getattr(gpu.board.sheets[role], key)[slots]
