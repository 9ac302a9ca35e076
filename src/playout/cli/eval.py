"""`playout eval GAME`."""

import json
from dataclasses import dataclass

from playout.cli import flags
from playout.learn.evaluation import SECTIONS, evaluate, game_defaults
from playout.learn.run_folder import open_checkpoint


@dataclass(frozen=True, kw_only=True)
class Command:
    """Who plays."""

    load: str | None = None
    """The run or checkpoint that plays AI_NN. Its game options and players are the defaults."""
    model: str | None = None
    """Your own model's file.py:Name, for a run that was trained elsewhere."""


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """More than two players in a game of two play a round robin."""

    round_robin: bool = False
    """Give its cross table and Elo for just two players, too."""


def run(arguments: list[str]) -> int:
    game, arguments = flags.split_game("eval", arguments)
    command = flags.peek(Command, arguments)
    as_json = flags.peek(flags.Output, arguments).json
    with flags.quiet_stdout(as_json):
        checkpoint = None if command.load is None else open_checkpoint(command.load)
        game_class, defaults = game_defaults(game, checkpoint)
        own = {"command": Command, "pairing": Pairing, "output": flags.Output}
        classes = {**own, **SECTIONS, "game": game_class}
        options = flags.parse(f"playout eval {game}", classes, defaults, arguments)
        options.pop("json", None)
        result = evaluate(game, **options)
    print(json.dumps(dict(result)) if as_json else result)
    return 0
