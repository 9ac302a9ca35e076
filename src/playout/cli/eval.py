"""`playout eval GAME`."""

import json
from dataclasses import dataclass

from playout.cli import flags, matches
from playout.learn.evaluation import SECTIONS, evaluate


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """More than two players in a game of two play a round robin."""

    round_robin: bool = False
    """Give its cross table and Elo for just two players, too."""


def run(arguments: list[str]) -> int:
    game, arguments = flags.split_game("eval", arguments)
    as_json = flags.peek(flags.Output, arguments).json
    with flags.quiet_stdout(as_json):
        game_class, defaults = matches.loaded_defaults(game, arguments)
        own = {"command": matches.Loading, "pairing": Pairing, "output": flags.Output}
        classes = {**own, **SECTIONS, "game": game_class}
        options = flags.parse(f"playout eval {game}", classes, defaults, arguments)
        options.pop("json", None)
        result = evaluate(game, **options)
    print(json.dumps(dict(result)) if as_json else result)
    return 0
