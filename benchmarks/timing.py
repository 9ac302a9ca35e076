"""A machine's speed drifts, so contenders take turns and only ratios within one turn count."""

import statistics
import time

import gymnasium


def yardstick(steps=60_000):
    """Return Y: steps per second of a plain loop over one of Gymnasium's CartPoles."""
    env = gymnasium.make("CartPole-v1")
    env.reset(seed=0)
    began = time.perf_counter()
    for step in range(steps):
        _, _, terminated, truncated, _ = env.step(step % 2)
        if terminated or truncated:
            env.reset()
    return steps / (time.perf_counter() - began)


def compare(title, peer, contenders, turns=5):
    """Print each contender's median rate, and its ratio to `peer`: median, least and greatest."""
    measures = dict([peer, *contenders.items()])
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(turns)]
    print(title)
    for name in measures:
        ratios = [rates[name] / rates[peer[0]] for rates in rounds]
        print(
            f"  {name:<44}{statistics.median(rates[name] for rates in rounds):>13,.0f} /s"
            f"{statistics.median(ratios):>8.2f} x ({min(ratios):.2f} to {max(ratios):.2f})",
            flush=True,
        )
