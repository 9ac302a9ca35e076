"""Flags from option classes, through tyro."""

import argparse
import contextlib
import ctypes
import dataclasses
import functools
import inspect
import os
import sys
import typing
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Annotated, Any

import docstring_parser
import tyro

from playout.common.errors import PlayoutError
from playout.common.options import deal_out, option_types, owners_of
from playout.games.contract import Game
from playout.games.registry import GAMES, class_of

_STDOUT, _STDERR = 1, 2


@dataclasses.dataclass(frozen=True, kw_only=True)
class Output:
    """How the result is shown."""

    json: bool = False
    """Print one JSON object and nothing else."""


def split_name(arguments: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the word before the flags, if there is one, and the flags."""
    if arguments and not arguments[0].startswith("-"):
        return arguments[0], list(arguments[1:])
    return None, list(arguments)


def split_game(command: str, arguments: Sequence[str]) -> tuple[str, list[str]]:
    """Return the game, which comes first, and the flags. Bare `--help` shows MiniRTS's."""
    game, arguments = split_name(arguments)
    if game is not None:
        return game, arguments
    if {"-h", "--help"} & set(arguments):
        return "minirts", arguments
    raise PlayoutError(
        f"Name a game first, as in `playout {command} minirts`. Choices: {', '.join(GAMES)}, "
        "gym:ID, atari:NAME, file.py:Name."
    )


def peek(cls: type, arguments: Sequence[str]) -> Any:
    """Read the few flags of `cls` that decide which others there are."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name, annotation in option_types(cls).items():
        spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
        parser.add_argument(*spellings, action="store_true" if annotation is bool else "store")
    try:
        return cls(**vars(parser.parse_known_args(arguments)[0]))
    except argparse.ArgumentError as error:
        raise PlayoutError(f"{error}.") from error


def parse(
    program: str,
    classes: Mapping[str, type],
    defaults: Mapping[str, Any],
    arguments: Sequence[str],
    hidden: Container[str] = (),
) -> dict[str, Any]:
    """Return the options that `arguments` set, from among all those of `classes` not `hidden`."""
    owners_of(classes)
    sections = [
        (name, tyro.conf.OmitArgPrefixes[_flags(cls, defaults, hidden)])  # type: ignore[misc]
        for name, cls in classes.items()
        if option_types(cls)
    ]
    everything = dataclasses.make_dataclass("Flags", sections)
    parsed: Any = tyro.cli(
        everything, prog=program, description="", args=arguments, use_underscores=True
    )
    named = {word[2:].partition("=")[0].replace("-", "_") for word in arguments if word[:2] == "--"}
    return {
        name: value
        for section in vars(parsed).values()
        for name, value in vars(section).items()
        if name in named or f"no_{name}" in named
    }


def parse_with_game[T](
    command: str, name: str, cls: type[T], arguments: Sequence[str]
) -> tuple[Game, T, bool]:
    """Return the game and the command's options that `arguments` describe, and `--json`."""
    with quiet_stdout(peek(Output, arguments).json):
        game_class = class_of(name)
        classes = {"command": cls, "output": Output, "game": game_class}
        defaults = game_class.command_defaults
        given = parse(f"playout {command} {name}", classes, defaults, arguments)
        options = deal_out(classes, given, defaults)
    return options["game"], options["command"], options["output"].json


@contextlib.contextmanager
def quiet_stdout(as_json: bool) -> Iterator[None]:
    """Keep whatever a user's code prints out of the JSON, also from C code and from workers."""
    with contextlib.ExitStack() as undo:
        if as_json:
            undo.callback(os.close, kept := os.dup(_STDOUT))
            undo.callback(os.dup2, kept, _STDOUT)
            os.dup2(_STDERR, _STDOUT)
            if os.name == "posix":  # Into a pipe, C holds its output back until the process ends.
                undo.callback(ctypes.CDLL(None).fflush, None)
            undo.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield


def default_of(field: dataclasses.Field) -> Any:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


@functools.cache
def descriptions(cls: type) -> dict[str, str]:
    """Return the text under each field of a dataclass, inherited fields included."""
    texts: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        if dataclasses.is_dataclass(base):
            fields = docstring_parser.parse_from_object(base).params
            texts |= {
                field.arg_name: " ".join((field.description or "").split()) for field in fields
            }
    return texts


def summary(cls: type) -> str:
    """Return the first line of a class's docstring, unless it is the one dataclasses make up."""
    line = inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]
    return "" if line.startswith(f"{cls.__name__}(") else line


def _flags(cls: type, defaults: Mapping[str, Any], hidden: Container[str]) -> type:
    """Return a twin of `cls` with these defaults and no checks, which are the library's job."""
    fields = []
    for field in filter(
        lambda field: field.init and field.name not in hidden, dataclasses.fields(cls)
    ):
        annotation = option_types(cls)[field.name]
        is_text = field.name == "players" or Mapping[str, Any] in typing.get_args(annotation)
        annotation = str if is_text else annotation
        value = defaults.get(field.name, default_of(field))
        value = tuple(value) if isinstance(value, list) else value
        text = tyro.conf.arg(help=descriptions(cls).get(field.name, ""))
        fields.append((field.name, Annotated[annotation, text], dataclasses.field(default=value)))
    namespace = {"__doc__": summary(cls) or " "}
    return dataclasses.make_dataclass(cls.__name__, fields, namespace=namespace, kw_only=True)
