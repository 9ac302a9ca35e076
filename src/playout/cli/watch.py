"""`playout watch PATH...`."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from playout.cli import flags
from playout.common.errors import PlayoutError
from playout.common.options import Options, Seed, Workers, deal_out, values_of
from playout.viewer.replays import ReplaySite
from playout.viewer.server import Serving, serve


@dataclass(frozen=True, kw_only=True)
class Showing(Options):
    """How a run's newest checkpoint plays. By default it takes one core from the training."""

    game: str | None = None
    """Your own game's file.py:Name, since a stored file never decides what code runs."""
    model: str | None = None
    """Your own model's file.py:Name, for a run that was trained elsewhere."""
    seed: Seed = 0
    """Of the first game; each further one has the next."""
    workers: Workers = 0
    """Threads or processes for the game; 0 runs it in the server."""
    device: str = "cpu"
    """Where the network runs."""


def run(arguments: list[str]) -> int:
    named = list(itertools.takewhile(lambda word: not word.startswith("-"), arguments))
    classes = {"serving": Serving, "showing": Showing}
    given = flags.parse("playout watch PATH...", classes, {}, arguments[len(named) :])
    serving, showing = deal_out(classes, given).values()
    paths = [Path(name).expanduser() for name in named]
    if not paths:
        raise PlayoutError("Name replays, SGF files, folders of them, or the folders of runs.")
    if missing := [path for path in paths if not path.exists()]:
        raise PlayoutError(f"There is no replay or run at {missing[0]}.")
    paths = [run for path in paths for run in _runs_in(path) or [path]]
    are_runs = {_is_run(path) for path in paths}
    if len(are_runs) > 1:
        raise PlayoutError("Watch either runs or replays, not both at once.")
    if are_runs == {False}:
        serve(ReplaySite(paths), serving)
        return 0
    from playout.viewer.runs import RunSite  # Replays need no torch.

    options = values_of(showing) | {"torch_threads": 1}
    del options["game"]
    serve(RunSite(paths, showing.game, options), serving)
    return 0


def _is_run(path: Path) -> bool:
    return (path / "config.json").is_file()


def _runs_in(path: Path) -> list[Path]:
    """A folder of runs stands for them all."""
    inside = sorted(path.iterdir()) if path.is_dir() and not _is_run(path) else []
    return [one for one in inside if _is_run(one) and not one.is_symlink()]
