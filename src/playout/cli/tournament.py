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
        path = None if command.save_lives is None else Path(command.save_lives).expanduser()
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
        result = tournament(game, **options)
    print(json.dumps(result.to_json()) if as_json else result)
    if path is not None:
        write_atomically(path, "".join(map(_line, result.lives)).encode())
    return 0


def _line(life: np.void) -> str:
    row = {name: life[name].tolist() for name in life.dtype.names or ()}
    row["mean_value"] = None if math.isnan(row["mean_value"]) else row["mean_value"]
    return json.dumps({"format": FORMAT, **row}) + "\n"
