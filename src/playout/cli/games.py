"""`playout games [GAME]`."""

import dataclasses
import json
import textwrap
from typing import Any

from playout.cli import flags
from playout.common.errors import PlayoutError
from playout.common.options import option_types
from playout.games.atari import roms
from playout.games.registry import GAMES, class_of, make

_LINE_WIDTH = 100


def run(arguments: list[str]) -> int:
    named, arguments = flags.split_name(arguments)
    options = flags.parse("playout games [GAME]", {"output": flags.Output}, {}, arguments)
    as_json = options.get("json", False)
    with flags.quiet_stdout(as_json):
        games = {name: describe(name) for name in (GAMES if named is None else [named])}
    texts = [*map(_text, games.items()), *([_atari_names()] if named is None else [])]
    print(json.dumps(games) if as_json else "\n\n".join(texts))
    return 0


def _atari_names() -> str:
    try:
        listing = (
            f"`playout games atari:pong` lists the options. NAME is {', '.join(roms.names())}."
        )
    except PlayoutError as error:
        listing = str(error)
    return textwrap.fill(f"atari:NAME: {listing}", _LINE_WIDTH, subsequent_indent="  ")


def describe(name: str) -> dict[str, Any]:
    game = make(name)
    return {
        "summary": flags.summary(class_of(name)),
        "seats": game.facts.seats,
        "role": str(game.role_of(0, game.lineup()[0])),
        "player_types": game.player_types(),
        "options": _options(type(game)),
        "player_settings": _options(game.player_settings),
    }


def _options(cls: type) -> dict[str, dict[str, str]]:
    return {
        field.name: {
            "default": str(flags.default_of(field)),
            "help": flags.descriptions(cls).get(field.name, ""),
        }
        for field in dataclasses.fields(cls)
        if field.name in option_types(cls)
    }


def _text(item: tuple[str, dict[str, Any]]) -> str:
    name, game = item
    lines = [
        f"{name}: {game['summary']}",
        f"  {game['seats']} seat(s), {game['role']}",
        f"  player types: {', '.join(game['player_types'])}",
    ]
    for prefix, joint, options in (("--", " ", "options"), ("player key ", "=", "player_settings")):
        for key, option in game[options].items():
            lines += [f"  {prefix}{key}{joint}{option['default']}", f"      {option['help']}"]
    return "\n".join(filter(str.strip, lines))
