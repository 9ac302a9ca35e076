"""`playout replay FILE`."""

from dataclasses import dataclass

from playout.cli import flags
from playout.common.errors import PlayoutError
from playout.common.options import option_types
from playout.records.replays.commands import one_line
from playout.records.replays.verify import verify_replay
from playout.records.sources import SGF, has_suffix
from playout.viewer.export import GifOptions, export_replay


@dataclass(frozen=True, kw_only=True)
class Command:
    """Without --export, the game is played again. If it goes otherwise, the exit code is 1."""

    export: str | None = None
    """Write this .gif, .html or .txt file."""
    game: str | None = None
    """Your own game's file.py:Name, since a stored file never decides what code runs."""
    debug: bool = False
    """Run the rules as plain Python, so that a failure has a traceback and a debugger works."""


def run(arguments: list[str]) -> int:
    path, arguments = flags.split_name(arguments)
    classes = {"command": Command, "gif": GifOptions}
    given = flags.parse("playout replay FILE", classes, {}, arguments)
    if path is None:
        raise PlayoutError("Name a replay first, as in `playout replay games/0-0.replay`.")
    command = Command(**{key: given.pop(key) for key in option_types(Command) if key in given})
    if command.export is not None:
        export_replay(path, command.export, **given)
        print(f"Wrote {command.export}")
        return 0
    if given:
        raise PlayoutError(f"{min(given)} is an option of --export.")
    if has_suffix(path, SGF):
        raise PlayoutError("An SGF file can be watched or exported; `playout records` checks it.")
    verification = verify_replay(path, command.game, debug=command.debug)
    print("\n".join(map(one_line, verification.text.splitlines())))
    return 0 if verification else 1
