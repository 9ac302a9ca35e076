"""`playout maps mmo`."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from playout.adapters.raster import pixels
from playout.cli import flags, matches
from playout.common.files import write_atomically
from playout.learn.visit_maps import FIXED, check_mappable, visit_map


@dataclass(frozen=True, kw_only=True)
class Command:
    """Where the pictures go."""

    out: str = "maps"
    """The folder for exploration.png and niches.png."""


def run(arguments: list[str]) -> int:
    named, arguments = flags.split_name(arguments)
    game = "mmo" if named is None else named
    check_mappable(game)
    as_json = flags.peek(flags.Output, arguments).json
    with flags.quiet_stdout(as_json):
        command, options = matches.parse("maps", game, Command, arguments, {"side", *FIXED})
        (folder := Path(command.out).expanduser()).mkdir(parents=True, exist_ok=True)
        result = visit_map(game, **options)
    for name, by_population in (("exploration", False), ("niches", True)):
        image = Image.fromarray(pixels(result.picture(by_population=by_population)))
        image.save(content := io.BytesIO(), "png", optimize=True)
        write_atomically(folder / f"{name}.png", content.getvalue())
    if as_json:
        print(json.dumps({"coverage": result.coverage, "separation": result.separation}))
    else:
        parted = "" if result.separation is None else f", separation {result.separation:.3f}"
        print(f"Coverage {result.coverage:.1%}{parted}. The pictures are in {folder}")
    return 0
