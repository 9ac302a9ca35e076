"""One run, repeated over several seeds, and the mean of its results."""

import dataclasses
import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from playout.common.errors import PlayoutError
from playout.common.files import read_limited
from playout.common.options import Range, Seed, checked
from playout.games import registry
from playout.games.registry import AnyGame
from playout.learn.checkpoint import Checkpoint, check_format
from playout.learn.intervals import student_interval
from playout.learn.run_folder import SEEDS, RunFolder, open_checkpoint
from playout.learn.runs import Plan, Run, carry_out, plan

Seeds = int | str | Sequence[int]
"""How many seeds, counted up from `seed`; or which, as a list or as text with commas."""

MAX_SEEDS = 1000
_MAX_RECORD_BYTES = 2**24
_MAY_CHANGE = ("steps", "num_eval")
_AVERAGED = ("win_rate", "mean_return", "mean_length", "top1", "top5")


@dataclass(frozen=True)
class Spread:
    """One figure of the closing evaluations."""

    values: list[float]
    mean: float
    interval: tuple[float, float]
    """The 95% Student interval of the mean, with each run as one piece of evidence."""


@dataclass(frozen=True)
class Runs:
    path: Path
    seeds: list[int]
    runs: list[Run]
    summary: dict[str, Spread]

    def __str__(self) -> str:
        lines = [f"Mean over the seeds {', '.join(map(str, self.seeds))}, saved in {self.path}"]
        for name, spread in self.summary.items():
            form = ".1%" if name in ("win_rate", "top1", "top5") else ",.3f"
            low, high = spread.interval
            lines.append(
                f"{name.replace('_', ' ')} {spread.mean:{form}} (95% interval {low:{form}} to "
                f"{high:{form}}): {', '.join(format(value, form) for value in spread.values)}"
            )
        return "\n".join(lines)


class Series:
    """A folder with a run for each seed, in seed-N."""

    def __init__(
        self,
        game: AnyGame,
        out: str | Path | None,
        resume: bool,
        load: str | Path | None,
        choices: Mapping[str, Any],
    ) -> None:
        if resume and out is None:
            raise PlayoutError("To resume a run of several seeds, name its folder with --out.")
        name = registry.name_of(registry.class_of(game))
        self._folder = RunFolder.default(name, resume=False) if out is None else RunFolder(out)
        self._game, self._choices = game, choices
        self._record = _read_record(self._folder.path) if resume else {}
        first = self._path(self._record["seeds"][0]) if resume else self._folder.path
        self.first: Plan = plan(game, first, resume, load, choices)
        """Every seed has the options of the first."""

    def carry_out(self, seeds: Seeds | None, options: Mapping[str, Any], *, quiet: bool) -> Runs:
        if self.first.draft.complete(options).budget.num_eval == 0:
            raise PlayoutError("seeds and num_eval=0 do not go together: there would be no mean.")
        record = self._resumed(seeds, options) if self.first.resume else self._begun(seeds, options)
        self._folder.write_json(SEEDS, record)
        runs = []
        for seed in record["seeds"]:
            given = {**options, **record["changes"], "seed": seed}
            try:
                runs.append(carry_out(self._plan(seed), given, quiet=quiet))
            except BaseException:
                self._free_if_unbegun()
                raise
        summary = _summary(runs)
        figures = {name: dataclasses.asdict(spread) for name, spread in summary.items()}
        self._folder.write_json(SEEDS, record | {"summary": figures})
        return Runs(self._folder.path, record["seeds"], runs, summary)

    def _begun(self, seeds: Seeds | None, options: Mapping[str, Any]) -> dict[str, Any]:
        config, start = self.first.draft.complete(options), self.first.checkpoint
        listed = _listed(seeds, config.training.seed, is_seed_given="seed" in options)
        self._free_if_unbegun()
        self._folder.check_unused()
        self._folder.path.mkdir(parents=True, exist_ok=True)
        return {
            "seeds": listed,
            "load": None if start is None else str(start.path.resolve()),
            "budgets": [[config.budget.steps, config.budget.minutes]],
            "changes": {},
        }

    def _resumed(self, seeds: Seeds | None, options: Mapping[str, Any]) -> dict[str, Any]:
        """What a resume changes is recorded, so that it reaches every seed even if that is cut."""
        record, steps = self._record, options.get("steps")
        stored = record["seeds"]
        if options.get("minutes") is not None:
            raise PlayoutError(
                "minutes cannot be given when seeds are resumed, as those that have begun would "
                "get more than the others. Give steps."
            )
        wanted = stored if seeds is None else _listed(seeds, stored[0], is_seed_given=False)
        if wanted != stored or options.get("seed", stored[0]) != stored[0]:
            raise PlayoutError(f"The run has the seeds {stored}, and is resumed with those alone.")
        for folder in (RunFolder(self._path(seed)) for seed in stored):
            if folder.checkpoints():
                _check_budget(open_checkpoint(folder.path), record["budgets"], steps)
        given = {name: options[name] for name in _MAY_CHANGE if options.get(name) is not None}
        budgets = record["budgets"] + [[steps, None]] * (steps is not None)
        return record | {"budgets": budgets, "changes": record["changes"] | given}

    def _plan(self, seed: int) -> Plan:
        folder, first = RunFolder(self._path(seed)), self.first
        if folder.checkpoints() and first.resume:
            first = plan(self._game, folder.path, True, None, self._choices)
        elif first.resume:
            load = self._record["load"]
            first = Plan(folder, False, load and open_checkpoint(load), first.draft)
        return dataclasses.replace(first, folder=folder, series=self._folder.path)

    def _free_if_unbegun(self) -> None:
        """Without a checkpoint there is nothing to resume, so the folder must take a new run."""
        if holds_seeds(path := self._folder.path) and not any(
            RunFolder(one).checkpoints() for one in path.glob("seed-*")
        ):
            (path / SEEDS).unlink()

    def _path(self, seed: int) -> Path:
        return self._folder.path / f"seed-{seed}"


def _check_budget(checkpoint: Checkpoint, budgets: list[Any], steps: int | None) -> None:
    progress = checkpoint.facts["progress"]
    own = [checkpoint.config["options"]["budget"]["steps"], progress["minutes"]]
    if steps is None and own not in budgets:
        cause = "was resumed on its own"
    elif steps is not None and progress["steps"] > steps != own[0]:
        cause = f"is past steps={steps:,}"
    else:
        return
    raise PlayoutError(
        f"{checkpoint.path.parents[1]} {cause}, so the seeds would differ in their budgets. Give "
        f"steps of at least {progress['steps']:,}."
    )


def holds_seeds(out: str | Path | None) -> bool:
    return out is not None and (RunFolder(out).path / SEEDS).exists()


def _read_record(folder: Path) -> dict[str, Any]:
    if not holds_seeds(folder):
        raise PlayoutError(f"{folder} holds no run of several seeds to resume.")
    try:
        record = json.loads(read_limited(folder / SEEDS, _MAX_RECORD_BYTES))
        check_format(folder / SEEDS, record["format"])
        changes = record["changes"]  # They count as the user's own, so they must name no code.
        return {
            "seeds": _listed([*record["seeds"]], 0, is_seed_given=False),
            "load": checked("load", record["load"], str | None),
            "budgets": [*record["budgets"]],
            "changes": {name: changes[name] for name in _MAY_CHANGE if name in changes},
        }
    except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, RecursionError) as error:
        raise PlayoutError(f"{folder / SEEDS} is damaged: {error!r}.") from error


def _listed(seeds: Any, first: int, *, is_seed_given: bool) -> list[int]:
    if isinstance(seeds, str):
        try:
            numbers = [int(part) for part in seeds.split(",")]
        except ValueError:
            raise PlayoutError(
                f"seeds must be a count, or a list such as 0,1,2, not {seeds!r}."
            ) from None
        seeds = numbers if len(numbers) > 1 else numbers[0]
    if not isinstance(seeds, Sequence):
        return list(
            range(first, first + checked("seeds", seeds, Annotated[int, Range(2, MAX_SEEDS)]))
        )
    if is_seed_given:
        raise PlayoutError("seed and a list of seeds do not go together.")
    listed = [checked("seeds", seed, Seed) for seed in seeds]
    if not 2 <= len(set(listed)) == len(listed) <= MAX_SEEDS:
        raise PlayoutError(f"seeds must be 2 to {MAX_SEEDS:,} different seeds, not {listed}.")
    return listed


def _summary(runs: Sequence[Run]) -> dict[str, Spread]:
    figures = [dict(run.evaluation or {}) for run in runs]
    names = [name for name in _AVERAGED if name in figures[0]]
    names = [name for name in names if name != "win_rate" or figures[0]["has_winner"]]
    return {name: spread_of([one[name] for one in figures]) for name in names}


def spread_of(values: list[float]) -> Spread:
    return Spread(values, statistics.fmean(values), student_interval(values))
