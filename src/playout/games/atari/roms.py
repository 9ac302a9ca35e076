"""Find and vet ROMs. The emulator ends the whole process when it is given one it does not know."""

import difflib
import functools
import re
from pathlib import Path
from types import ModuleType

from playout.common.errors import PlayoutError, needs_extra

_LARGEST_ROM = 2**20  # Bytes; far more than any cartridge holds.


def ale() -> ModuleType:
    with needs_extra("atari", "ale_py"):
        import ale_py
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return ale_py


def names() -> list[str]:
    """Return the games that ale-py ships and can play."""
    return [name for name in ale().roms.get_all_rom_ids() if _identify(_shipped(name))]


def check_name(name: str) -> None:
    if name not in ale().roms.get_all_rom_ids():
        bare = re.sub(r"ALE/|NoFrameskip|Deterministic|-v\d+", "", name)  # From Gymnasium's ids.
        nearest = difflib.get_close_matches(bare.lower(), names())
        hint = f" Did you mean {' or '.join(f'atari:{one}' for one in nearest)}?" if nearest else ""
        raise PlayoutError(f"Unknown game 'atari:{name}'.{hint} `playout games` lists them all.")


def find(name: str, rom_file: str, rom_dir: str) -> Path:
    """Return the ROM of the game `name`: the user's if either option is set, else ale-py's."""
    if not rom_file and not rom_dir:
        path = _shipped(name)
        if _identify(path) is None:
            raise PlayoutError(f"ale-py ships the ROM of {name}, but cannot play it.")
        return path
    path = (Path(rom_dir).expanduser() / Path(rom_file or f"{name}.bin").expanduser()).absolute()
    if not path.is_file():
        raise PlayoutError(f"There is no ROM file {path}.")
    found = _identify(path)
    if found is None:
        raise PlayoutError(
            f"{path} is not a ROM that the emulator knows. It reads the score and the lives from "
            "a game's memory, so it needs the very dump that it was written for, in a file that "
            "is not named after another game."
        )
    if found != name and found != _identify(_shipped(name)):
        raise PlayoutError(f"{path} is the ROM of {found}, not of {name}.")
    return path


@functools.cache
def action_names(rom: Path, *, full_action_space: bool) -> tuple[str, ...]:
    emulator = ale().ALEInterface()
    emulator.loadROM(rom)
    actions = emulator.getLegalActionSet() if full_action_space else emulator.getMinimalActionSet()
    return tuple(action.name for action in actions)


def _shipped(name: str) -> Path:
    try:
        return ale().roms.get_rom_path(name)
    except OSError as error:
        raise PlayoutError(f"ale-py's ROM of {name} cannot be used: {error}") from error


def _identify(path: Path) -> str | None:
    """Return the emulator's name for a ROM, which it tells by the checksum."""
    try:
        is_plausible = 0 < path.stat().st_size <= _LARGEST_ROM
        return ale().ALEInterface.isSupportedROM(path) if is_plausible else None
    except (OSError, RuntimeError) as error:
        raise PlayoutError(f"The ROM {path} cannot be read: {error}") from error
