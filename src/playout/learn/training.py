"""`train`: one run, or one for each of several seeds."""

from pathlib import Path
from typing import Any

from playout.games.registry import AnyGame
from playout.learn.config import TRAITS
from playout.learn.runs import carry_out, plan
from playout.learn.seeds import Seeds, Series, holds_seeds


def train(
    game: AnyGame,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    load: str | Path | None = None,
    model: str | type | None = None,
    method: str | type | None = None,
    sampler: str | type | None = None,
    seeds: Seeds | None = None,
    quiet: bool = False,
    **options: Any,
) -> Any:
    """Train on `game`, save the run in `out`, and evaluate it on fresh games.

    The result is a Run; with `seeds`, it is Runs, which also has the means of their figures.

    Args:
        out: the run's folder; by default runs/GAME-N.
        resume: continue the run in `out` exactly where its newest checkpoint left off.
        load: start a new run from the weights of this run or checkpoint.
        model, method, sampler: a built-in name, `file.py:Name`, or the class itself.
        seeds: repeat the run for this many seeds, or for these, each in out/seed-N.
        options: the flags of `playout train`: `minutes`, `steps`, `seed`, the game's, and so on.
    """
    choices = {
        "model": model,
        "method": method,
        "sampler": sampler,
    } | {name: options.get(name) for name in TRAITS}
    if seeds is not None or (resume and holds_seeds(out)):
        return Series(game, out, resume, load, choices).carry_out(seeds, options, quiet=quiet)
    return carry_out(plan(game, out, resume, load, choices), options, quiet=quiet)
