"""`playout train GAME`."""

import dataclasses
from dataclasses import dataclass

from playout.cli import flags
from playout.learn.config import TRAITS
from playout.learn.parts import REGISTRIES
from playout.learn.runs import Run, carry_out, plan
from playout.learn.seeds import Series, holds_seeds

_Traits = dataclasses.make_dataclass("Traits", [(name, str | None) for name in TRAITS])


@dataclass(frozen=True, kw_only=True)
class Command:
    """What is trained, and where it is kept."""

    out: str | None = None
    """The run's folder. By default runs/GAME-N."""
    resume: bool = False
    """Continue the run in --out exactly where it stopped. --minutes are then further minutes."""
    load: str | None = None
    """Start a new run from the weights of this run or checkpoint."""
    model: str | None = None
    """mlp, cnn, elf, resnet, small, nature, elf_atari, entity, units, sites or file.py:Name."""
    method: str | None = None
    """ppo, actor_critic, vtrace, q_learning, forward, alphazero, imitation or file.py:Name."""
    sampler: str | None = None
    """masked or file.py:Name."""
    seeds: str | None = None
    """Repeat the run for this many seeds, or for a list such as 0,1,2, and give the mean."""
    quiet: bool = False
    """Show no progress."""


def run(arguments: list[str]) -> int:
    game, arguments = flags.split_game("train", arguments)
    command = flags.peek(Command, arguments)
    choices = {kind: getattr(command, kind) for kind in REGISTRIES}
    choices |= vars(flags.peek(_Traits, arguments))
    source = (game, command.out, command.resume, command.load, choices)
    has_seeds = command.seeds is not None or (command.resume and holds_seeds(command.out))
    series = Series(*source) if has_seeds else None
    planned = plan(*source) if series is None else series.first
    names = {kind: part.name for kind, part in planned.draft.parts.items()}
    classes = {"command": Command, **planned.draft.classes}
    given = flags.parse(
        f"playout train {game}", classes, {**planned.draft.defaults, **names}, arguments
    )
    options = {name: given[name] for name in given if name not in dataclasses.asdict(command)}
    if series is None:
        _report(carry_out(planned, options, quiet=command.quiet))
    else:
        result = series.carry_out(command.seeds, options, quiet=command.quiet)
        for one in result.runs:
            _report(one)
        print(result)
    return 0


def _report(result: Run) -> None:
    print(f"Trained for {result.steps:,} steps in {result.seconds:.0f} s. Saved in {result.path}")
    if result.evaluation is not None:
        print(result.evaluation)
