"""`playout gtp`."""

import contextlib
import os
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from playout.adapters.analysis import Evaluator
from playout.adapters.gtp.engine import Engine
from playout.adapters.gtp.session import Session
from playout.cli import flags
from playout.common.errors import PlayoutError
from playout.common.options import Options, Seed, deal_out, option_types, values_of
from playout.games.go.game import Go, RecordOptions
from playout.games.players import AI_MCTS, Player
from playout.learn.machine import Machine
from playout.search.options import SearchOptions, defaults_in, with_defaults

if TYPE_CHECKING:
    from playout.learn.checkpoint import Checkpoint

_DEFAULTS: dict[str, Any] = {
    "mcts_playout": "AI_HEAVY",
    "mcts_persistent_tree": True,
    "mcts_resign": 0.05,
}
_WITH_A_NETWORK = {
    "mcts_leaves": "network",
    "mcts_playout_share": 0.6,  # Records teach little of values, and no network knows the komi.
    "mcts_symmetries": True,
    "mcts_rollout_per_batch": 8,
}
_NOT_FOR_AN_ENGINE = ("players", "max_moves", *option_types(RecordOptions))
_NOT_FOR_AN_ENGINE += ("games_on", "cuda_graphs", "compile_model")


@dataclass(frozen=True, kw_only=True)
class Command(Options):
    """The engine."""

    load: str | None = None
    """The run or checkpoint whose network values the leaves. Without it, playouts do."""
    model: str | None = None
    """Your own model's file.py:Name, for a run that was trained elsewhere."""


@dataclass(frozen=True, kw_only=True)
class Chance(Options):
    """Chance."""

    seed: Seed = 0
    """Decides the search's draws."""


def run(arguments: list[str]) -> int:
    command, checkpoint = flags.peek(Command, arguments), None
    defaults = values_of(defaults_in(Go)) | _DEFAULTS
    if command.load is not None:
        from playout.learn.run_folder import open_checkpoint  # Playouts need no torch.

        checkpoint = open_checkpoint(command.load)
        checkpoint.check_class(Go)
        stored = checkpoint.config["options"]["game"]
        defaults |= _WITH_A_NETWORK | {
            n: v for n, v in stored.items() if n not in _NOT_FOR_AN_ENGINE
        }
    classes = {
        "command": Command,
        "chance": Chance,
        "machine": Machine,
        "game": Go,
        "search": SearchOptions,
    }
    given = flags.parse("playout gtp", classes, defaults, arguments, hidden=_NOT_FOR_AN_ENGINE)
    _, chance, machine, game, search = deal_out(classes, given, defaults).values()
    if search.uses_network and checkpoint is None:
        raise PlayoutError("mcts_leaves=network needs --load.")
    player = game.checked_player(with_defaults(Player(AI_MCTS), search.changed(game)))
    # The thread that reads must not hold Python's own stdin, whose lock would outlive it.
    source = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with contextlib.ExitStack() as stack:
        sink = stack.enter_context(os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
        stack.enter_context(flags.quiet_stdout(True))
        network = None
        if checkpoint is not None and search.uses_network:
            network = _network(checkpoint, game, command.model, machine, stack)
        session = Session(source, sink)
        engine = Engine(game, player, network, chance.seed, session.is_interrupted)
        session.serve(engine.commands())
    return 0


def _network(
    checkpoint: "Checkpoint",
    game: Go,
    model: str | None,
    machine: Machine,
    stack: contextlib.ExitStack,
) -> Evaluator:
    from playout.learn.policy import load_policy
    from playout.learn.threads import torch_threads

    checkpoint.check_role(game, game.role_of(0, game.lineup()[0]))
    stack.enter_context(torch_threads(machine.torch_threads))
    return load_policy(checkpoint.path, device=machine.device, model=model).value_leaves
