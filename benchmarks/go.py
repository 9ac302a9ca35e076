"""Go and search, beside OpenSpiel, pgx, EnvPool and mctx.

python benchmarks/go.py PYTHON [--sizes 9 19] [--parts playouts steps search network]

PYTHON is an interpreter that has open_spiel, pgx, mctx and envpool.
"""

import argparse
import subprocess
import time
from functools import partial
from pathlib import Path

import torch
from timing import compare

import playout
from playout.checks.speed import SpeedOptions, context_speed, engine_speed

SECONDS, TURNS = 1.0, 3
MCTX_SETTINGS = {
    9: [(1, 16, 32), (1, 64, 32), (1, 256, 32), (0, 64, 32)],
    19: [(1, 16, 32), (1, 64, 32)],
}


def fastest(peer, lines):
    """Return a measure of the peer at the best of several settings."""
    rates = {line: peer(line) for line in lines}
    best = max(rates, key=rates.get)
    print(", ".join(f"{line}: {rate:,.0f}" for line, rate in rates.items()))
    return best, partial(peer, best)


def playouts(size, peer):
    def moves(script):
        game = playout.make("go", size=size, players=f"type={script}")
        return engine_speed(game, SpeedOptions(num_games=16, workers=0, seconds=SECONDS))

    contenders = {
        "AI_RANDOM, uniform as the peer's": "AI_RANDOM",
        "AI_LIGHT, fills no eye": "AI_LIGHT",
        "AI_HEAVY, answers the last move": "AI_HEAVY",
    }
    compare(
        f"Moves in random playouts, {size} x {size}, one core",
        ("OpenSpiel", partial(peer, f"open_spiel_playouts {size}")),
        {name: partial(moves, script) for name, script in contenders.items()},
        TURNS,
    )


def steps(size, peer):
    def rate(games, use_numpy, observation="agz"):
        game = playout.make("go", size=size, players="type=AI_NN", observation=observation)
        options = SpeedOptions(num_games=games, batchsize=min(games, 256), seconds=SECONDS)
        return context_speed(game, options, use_numpy=use_numpy)[1]

    compare(
        f"Steps with planes and mask, {size} x {size}",
        fastest(
            peer, [f"{name}_steps {size} {n}" for name in ("pgx", "envpool") for n in (64, 512)]
        ),
        {
            "1,024 games, NumPy": partial(rate, 1024, True),
            "1,024 games, torch": partial(rate, 1024, False),
            "64 games, NumPy": partial(rate, 64, True),
            "1,024 games, darkforest": partial(rate, 1024, True, "darkforest"),
            "1,024 games, tactics": partial(rate, 1024, True, "tactics"),
        },
        TURNS,
    )


def search(size, peer):
    def rate(script):
        game, began, done = playout.make("go", size=size), time.perf_counter(), 0
        while time.perf_counter() < began + SECONDS:
            done += playout.analyse(game, simulations=800, playout=script, seed=done).simulations
        return done / (time.perf_counter() - began)

    scripts = ("AI_LIGHT", "AI_RANDOM")
    for script in scripts:
        rate(script)
    compare(
        f"Simulations with one playout each, {size} x {size}, 800 from the empty board, one core",
        ("OpenSpiel's MCTSBot", partial(peer, f"open_spiel_search {size} 800")),
        {f"analyse, playouts by {script}": partial(rate, script) for script in scripts},
        TURNS,
    )


def linear_search(size, selection, games, simulations, leaves=1):
    """Return simulations a second over whole searches, with the network behind a group."""
    layer = torch.nn.Linear(18 * size * size, size * size + 2)
    torch.nn.init.normal_(layer.weight, std=0.01, generator=torch.Generator().manual_seed(0))

    @torch.no_grad()
    def value(batch):
        outputs = layer(batch["s"].flatten(1).float())
        logits = outputs[:, :-1].masked_fill(~batch["legal"], -1e9)
        return {"pi": logits.softmax(1), "V": outputs[:, -1].tanh()}

    keys = f"selection={selection},simulations={simulations},rollout_per_batch={leaves}"
    game = playout.make("go", size=size, players=f"type=AI_MCTS,leaves=network,{keys}")
    groups = {"leaves": playout.Group(batchsize=games * leaves, reply=["pi", "V"])}
    with playout.GameContext(game, groups, num_games=games) as context:
        context.reg_callback("leaves", value)
        context.run()
        began, moves = time.perf_counter(), 0
        while time.perf_counter() < began + SECONDS or context.stats.decisions == moves:
            moves = context.stats.decisions
            context.run()
        return context.stats.decisions * simulations / (time.perf_counter() - began)


def network(size, peer):
    settings = [f"mctx_search {size} {kind} {games} {n}" for kind, games, n in MCTX_SETTINGS[size]]
    cases = [("gumbel", 64, 32), ("gumbel", 256, 32)]
    cases += [("puct", 64 if size == 9 else 16, simulations) for simulations in (32, 320, 3200)]
    compare(
        f"Simulations with a linear network, {size} x {size}",
        fastest(peer, settings),
        {"{}, {} games x {}".format(*case): partial(linear_search, size, *case) for case in cases},
        TURNS,
    )


def main():
    parts = {part.__name__: part for part in (playouts, steps, search, network)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("python")
    parser.add_argument("--sizes", nargs="+", type=int, choices=[9, 19], default=[9, 19])
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    command = [arguments.python, Path(__file__).with_name("go_peers.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peers:

        def peer(line):
            print(line, file=peers.stdin, flush=True)
            return float(peers.stdout.readline())

        for name in arguments.parts:
            for size in arguments.sizes:
                parts[name](size, peer)


if __name__ == "__main__":
    main()
