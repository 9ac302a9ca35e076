"""Play every compiled game at random, with bounds checks on and its invariants asserted.

python benchmarks/endurance/games.py [--games go mmo] [--steps 100000000]

A step is a tick in the RTS games, and one agent's step in the survival world. The invariants are
asserted wherever a game waits for a caller's decision.
"""

import contextlib
import time

import numpy as np
import tyro
from invariants import INVARIANTS
from variants import VARIANTS

import playout
from playout import rule
from playout.compiler.build import build
from playout.games.random import RNG
from playout.pools.compiled import CompiledPool
from playout.pools.dispatch import count_legal, draw_legal
from playout.pools.pool import PoolOptions

BYTES_AT_ONCE = 2**20  # The states stay in the processor's cache.
MOST_GAMES = 1024


@rule
def choose(slots, legal, bounds, actions, rngs):
    """Draw legal actions. One game in eight shuns the last, so that Go reaches its move limit."""
    for slot in slots:
        for choice in range(len(bounds) - 1):
            mask = legal[slot, bounds[choice] : bounds[choice + 1]]
            if slot % 8 == 7 and count_legal(mask[:-1]):
                mask = mask[:-1]
            actions[slot, choice] = draw_legal(mask, rngs[0])


def of_every_game(invariants):
    @rule
    def check(states, ledgers, configs, work):
        for game in range(len(states)):
            if ledgers[game].running:
                invariants(states[game], configs[0], work)

    return check


def endure(name, options, steps, seed=0):
    """Play at least this many steps. Return how many, and the episodes or lives that ended."""
    game = playout.make(name, **options)
    count = 8 * np.clip(BYTES_AT_ONCE // game.state_dtype.itemsize // 8, 1, MOST_GAMES // 8)
    pool = CompiledPool(game, PoolOptions(num_games=count, seed=seed, workers=0), "checked")
    tables, games, rngs = pool.tables, np.arange(count), np.array([(seed,)], RNG)
    checked = (tables.states, tables.ledgers, tables.configs, np.zeros((2, 1024), np.int64))
    check = build(of_every_game(INVARIANTS[name]), checked, "checked")
    choices = [
        (sheet.legal, np.cumsum((0, *role.action.sizes)), actions.reshape(len(actions), -1), rngs)
        for (role, sheet), actions in zip(pool.board.sheets.items(), tables.actions, strict=True)
    ]
    draw = build(choose, (games, *choices[0]), "checked")
    played = ended = 0
    with contextlib.closing(pool):
        while played < steps:
            pool.send(games)
            episodes = pool.episodes(pool.receive())
            check(*checked)
            for number, arguments in enumerate(choices):
                asks = tables.slots["asks"] & (tables.accounts["role"] == number)
                draw(np.flatnonzero(asks), *arguments)
            ended += len(episodes)
            lived = played + int(episodes["length"].sum())
            played = lived if game.facts.populations else pool.time_played()
    return played, ended if game.facts.populations else int(pool.finished_episodes().sum())


def main(games: tuple[str, ...] = tuple(VARIANTS), steps: int = 10**8, seed: int = 0) -> None:
    for name in games:
        total = 0
        for share, options in VARIANTS[name]:
            print(name, options, flush=True)
            began = time.process_time()
            played, ended = endure(name, options, steps * share // 100, seed)
            seconds, total = time.process_time() - began, total + played
            print(f"  {played:,} steps, {ended:,} endings, {seconds:.0f} s", flush=True)
        print(f"{name}: {total:,} steps without a fault")


if __name__ == "__main__":
    tyro.cli(main)
