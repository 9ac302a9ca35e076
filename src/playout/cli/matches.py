"""The flags of commands that play matches as `eval` does, and report something else of them."""

from collections.abc import Container
from typing import Any

from playout.cli import flags
from playout.cli.eval import Command
from playout.common.options import OptionsT, create, option_types
from playout.learn.evaluation import SECTIONS, game_defaults
from playout.learn.run_folder import open_checkpoint

_OF_OTHER_GAMES = ("search", "saving")


def parse(
    name: str, game: str, own: type[OptionsT], arguments: list[str], hidden: Container[str]
) -> tuple[OptionsT, dict[str, Any]]:
    """Return the command's `own` options, and those for `evaluate`."""
    load = flags.peek(Command, arguments).load
    game_class, defaults = game_defaults(game, None if load is None else open_checkpoint(load))
    sections = {key: cls for key, cls in SECTIONS.items() if key not in _OF_OTHER_GAMES}
    classes: dict[str, Any] = {"command": Command, name: own, "output": flags.Output, **sections}
    options = flags.parse(
        f"playout {name} {game}", classes | {"game": game_class}, defaults, arguments, hidden
    )
    options.pop("json", None)
    given = {key: options.pop(key) for key in option_types(own) if key in options}
    return create(own, given, name), options
