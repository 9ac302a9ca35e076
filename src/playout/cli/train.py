"""`playout train GAME`."""

import dataclasses
from dataclasses import dataclass

from playout.cli import flags
from playout.learn.config import TRAITS
from playout.learn.parts import REGISTRIES
from playout.learn.training import carry_out, plan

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
    """ppo, actor_critic, vtrace, q_learning, alphazero, imitation or file.py:Name."""
    sampler: str | None = None
    """masked or file.py:Name."""
    quiet: bool = False
    """Show no progress."""


def run(arguments: list[str]) -> int:
    game, arguments = flags.split_game("train", arguments)
    command = flags.peek(Command, arguments)
    choices = {kind: getattr(command, kind) for kind in REGISTRIES}
    choices |= vars(flags.peek(_Traits, arguments))
    planned = plan(game, command.out, command.resume, command.load, choices)
    names = {kind: part.name for kind, part in planned.draft.parts.items()}
    classes = {"command": Command, **planned.draft.classes}
    given = flags.parse(
        f"playout train {game}", classes, {**planned.draft.defaults, **names}, arguments
    )
    options = {name: given[name] for name in given if name not in dataclasses.asdict(command)}
    result = carry_out(planned, options, quiet=command.quiet)
    print(f"Trained for {result.steps:,} steps in {result.seconds:.0f} s. Saved in {result.path}")
    if result.evaluation is not None:
        print(result.evaluation)
    return 0
