"""The flags that `eval` shares with the other commands that play matches."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from playout.cli import flags
from playout.common.options import create, option_types
from playout.learn.evaluation import SECTIONS, game_defaults
from playout.learn.run_folder import open_checkpoint

_OF_OTHER_GAMES = ("search", "saving")


@dataclass(frozen=True, kw_only=True)
class Loading:
    """Who plays."""

    load: str | None = None
    """The run or checkpoint that plays AI_NN. Its game options and players are the defaults."""
    model: str | None = None
    """Your own model's file.py:Name, for a run that was trained elsewhere."""


def loaded_defaults(game: str, arguments: list[str]) -> tuple[type, dict[str, Any]]:
    """Return the game's class and the defaults of the flags, which `--load` takes from its run."""
    load = flags.peek(Loading, arguments).load
    return game_defaults(game, None if load is None else open_checkpoint(load))


def parse[T](
    name: str, game: str, own: type[T], arguments: list[str], hidden: Container[str]
) -> tuple[T, dict[str, Any]]:
    """Return the command's `own` options, and those for `evaluate`."""
    game_class, defaults = loaded_defaults(game, arguments)
    sections = {key: cls for key, cls in SECTIONS.items() if key not in _OF_OTHER_GAMES}
    classes: dict[str, Any] = {"command": Loading, name: own, "output": flags.Output, **sections}
    options = flags.parse(
        f"playout {name} {game}", classes | {"game": game_class}, defaults, arguments, hidden
    )
    options.pop("json", None)
    given = {key: options.pop(key) for key in option_types(own) if key in options}
    return create(own, given, name), options
