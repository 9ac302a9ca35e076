"""`playout COMMAND`. A command's module loads only when it runs, so that start-up is quick."""

import importlib
import importlib.metadata
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from playout.common.errors import PlayoutError, unknown

COMMANDS = {
    "train": "Train an agent, then evaluate it.",
    "eval": "Play exactly N games between networks, searches and scripts.",
    "watch": "Show replays, or runs while they train, in the browser.",
    "play": "Play in the browser against a script, a search or a checkpoint.",
    "replay": "Verify a replay, or export it as a GIF, one HTML file or text.",
    "tournament": "Merge populations into one world, and compare their lifetimes.",
    "maps": "Draw where the populations of a survival world go.",
    "bench": "Measure throughput on this machine.",
    "check": "Test a game against the contract.",
    "gpu": "Check and time everything that runs on a GPU.",
    "gtp": "Be a Go engine on standard input and output.",
    "records": "Report on a collection of Go records.",
    "games": "List the games and their options.",
}
BAD_INPUT, INTERRUPTED = 2, 130
_TORCH_OUT_OF_MEMORY = re.compile("out of memory|DefaultCPUAllocator")
"""On the CPU its error is a plain RuntimeError, so only the text tells."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        sys.exit(run(list(sys.argv[1:] if arguments is None else arguments)))
    except (PlayoutError, OSError) as error:
        _refuse(str(error))
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _TORCH_OUT_OF_MEMORY.search(str(error)):
            raise
        _refuse(f"Not enough memory. {error}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _refuse(cause: str) -> NoReturn:
    print(f"playout: error: {cause}", file=sys.stderr)
    sys.exit(BAD_INPUT)


def run(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help"):
        lines = [f"  {command:<12}{summary}" for command, summary in COMMANDS.items()]
        print("usage: playout COMMAND [GAME] [FLAGS]\n", *lines, sep="\n")
        print("\n`playout COMMAND GAME --help` lists the flags.")
        return 0
    if name == "--version":
        print(importlib.metadata.version("playout"))
        return 0
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    # PyTorch's idle threads otherwise spin for milliseconds, on cores that the games need.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    sys.path.append(os.curdir)  # So that `module:Name` finds a module in the working folder.
    return importlib.import_module(f"playout.cli.{name}").run(arguments[1:])
