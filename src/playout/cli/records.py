"""`playout records PATH`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from PIL import Image

from playout.adapters.raster import pixels
from playout.cli import flags
from playout.common.errors import PlayoutError
from playout.common.options import Options, Range
from playout.games.go.board import MAX_MOVES
from playout.games.go.game import Go
from playout.records import report
from playout.records.corpus import load_corpus
from playout.records.goban import Replayer

_PICTURE_WIDTH = 1400


@dataclass(frozen=True, kw_only=True)
class Command(Options):
    """The heat maps."""

    bins: Annotated[int, Range(1, 100)] = 10
    """How many there are."""
    bin_moves: Annotated[int, Range(1, MAX_MOVES)] = 10
    """Moves in each."""
    picture: str | None = None
    """Also draw them into this image file."""


def run(arguments: list[str]) -> int:
    path, arguments = flags.split_name(arguments)
    if path is not None:
        arguments = ["--list_file", path, *arguments]
    game, options, as_json = flags.parse_with_game("records", "go", Command, arguments)
    assert isinstance(game, Go)
    if not game.list_file:
        raise PlayoutError("Name a list, folder or archive, as in `playout records games.tar.gz`.")
    corpus = load_corpus(game, Replayer(game, game.role_of(0, game.lineup()[0])))
    if not corpus.position_counts().any():
        corpus.announce()
    facts = report.describe(corpus, options.bins, options.bin_moves)
    print(json.dumps(facts) if as_json else report.as_text(facts))
    if options.picture is not None:
        try:
            image = Image.fromarray(pixels(report.as_picture(facts), _PICTURE_WIDTH))
            image.save(Path(options.picture).expanduser())
        except ValueError as error:
            raise PlayoutError(f"Cannot draw {options.picture}: {error}.") from error
    return 0
