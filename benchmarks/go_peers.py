"""The peers of go.py, in an interpreter that has open_spiel, pgx, mctx and envpool.

Each line of input names a measure and its numbers, and is answered with a rate.
"""

import functools
import sys
import time

import envpool
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx
import pgx.experimental
import pyspiel

SECONDS = 1.0


def open_spiel_playouts(size):
    game = pyspiel.load_game("go", {"board_size": size})
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(2)]

    def play():
        pyspiel.evaluate_bots(state := game.new_initial_state(), bots, 0)
        return state.move_number()

    return play


def open_spiel_search(size, simulations):
    game = pyspiel.load_game("go", {"board_size": size})
    bot = pyspiel.MCTSBot(
        game, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, simulations, 1000, False, 0, False
    )

    def search():
        bot.step(game.new_initial_state())
        return simulations

    return search


def envpool_steps(size, games):
    env = envpool.make_gymnasium(f"Go{size}x{size}-v1", num_envs=games, num_threads=2)
    rng, info = np.random.default_rng(0), env.reset()[1]

    def step():
        nonlocal info
        legal = info["legal_action_mask"]
        info = env.step((rng.random(legal.shape, np.float32) * legal).argmax(1))[-1]
        return games

    return step


def pgx_steps(size, games):
    env = pgx.make(f"go_{size}x{size}")
    restarting = jax.vmap(pgx.experimental.auto_reset(env.step, env.init))

    @jax.jit
    def play(state, key):
        key, choice, restart = jax.random.split(key, 3)
        action = jax.random.categorical(choice, jnp.log(state.legal_action_mask))
        return restarting(state, action, jax.random.split(restart, games)), key

    carried = jax.vmap(env.init)(jax.random.split(jax.random.key(0), games)), jax.random.key(1)

    def step():
        nonlocal carried
        carried = jax.block_until_ready(play(*carried))
        return games

    return step


def mctx_search(size, is_gumbel, games, simulations):
    env = pgx.make(f"go_{size}x{size}")
    weights = 0.01 * jax.random.normal(jax.random.key(0), (17 * size * size, size * size + 2))

    def network(state):
        outputs = state.observation.reshape(games, -1).astype(jnp.float32) @ weights
        return jnp.where(state.legal_action_mask, outputs[:, :-1], -1e9), jnp.tanh(outputs[:, -1])

    def expand(_, key, action, before):
        state = jax.vmap(env.step)(before, action)
        reward = state.rewards[jnp.arange(games), before.current_player]
        discount = jnp.where(state.terminated, 0.0, -1.0)
        logits, value = network(state)
        output = mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        )
        return output, state

    @jax.jit
    def choose(state, key):
        logits, value = network(state)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
        policy = mctx.gumbel_muzero_policy if is_gumbel else mctx.muzero_policy
        return policy(None, key, root, expand, simulations, ~state.legal_action_mask).action

    start = jax.vmap(env.init)(jax.random.split(jax.random.key(0), games))

    def search():
        choose(start, jax.random.key(1)).block_until_ready()
        return games * simulations

    return search


@functools.cache
def warmed_up(line):
    name, *numbers = line.split()
    work = globals()[name](*map(int, numbers))
    work()
    return work


if __name__ == "__main__":
    for line in sys.stdin:
        work, began, done = warmed_up(line), time.perf_counter(), 0
        while time.perf_counter() < began + SECONDS:
            done += work()
        print(done / (time.perf_counter() - began), flush=True)
