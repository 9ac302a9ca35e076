"""`playout tournament GAME`."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playout.cli import flags, matches
from playout.common.files import write_atomically
from playout.learn.checkpoint import FORMAT
from playout.learn.tournament import tournament


@dataclass(frozen=True, kw_only=True)
class Command:
    """What is kept."""

    save_lives: str | None = None
    """Write the log of each life into this file, as JSON Lines."""


def run(arguments: list[str]) -> int:
    game, arguments = flags.split_game("tournament", arguments)
    as_json = flags.peek(flags.Output, arguments).json
    with flags.quiet_stdout(as_json):
        command, options = matches.parse("tournament", game, Command, arguments, {"side"})
        if command.save_lives is not None:
            Path(command.save_lives).parent.mkdir(parents=True, exist_ok=True)
        result = tournament(game, **options)
    print(json.dumps(result.to_json()) if as_json else result)
    if command.save_lives is not None:
        write_atomically(Path(command.save_lives), "".join(map(_line, result.lives)).encode())
    return 0


def _line(life: np.void) -> str:
    row = {name: life[name].tolist() for name in life.dtype.names or ()}
    row["mean_value"] = None if math.isnan(row["mean_value"]) else row["mean_value"]
    return json.dumps({"format": FORMAT, **row}) + "\n"
