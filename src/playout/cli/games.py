"""`playout games [GAME]`."""

import dataclasses
import json
from typing import Any

from playout.cli import flags
from playout.common.options import option_types
from playout.games.registry import GAMES, class_of, make


def run(arguments: list[str]) -> int:
    has_game = bool(arguments) and not arguments[0].startswith("-")
    options = flags.parse(
        "playout games [GAME]", {"output": flags.Output}, {}, arguments[has_game:]
    )
    games = {name: describe(name) for name in (arguments[:1] if has_game else GAMES)}
    print(json.dumps(games) if options.get("json") else "\n\n".join(map(_text, games.items())))
    return 0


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
