"""A stored file never decides what code runs, unless this user has named that code before."""

import contextlib
import hashlib
from pathlib import Path

from playout.common.errors import PlayoutError
from playout.common.files import cache_folder
from playout.games.players import Players, parse_players

_named_here: set[str] = set()


def remember(name: str) -> None:
    _named_here.add(name)
    with contextlib.suppress(OSError):  # Without the mark, it is just named again.
        _mark(name).parent.mkdir(parents=True, exist_ok=True)
        _mark(name).touch()


def is_known(name: str) -> bool:
    return name in _named_here or _mark(name).exists()


def vet_players(players: Players, flag: str, *, are_stored: bool) -> None:
    """Refuse stored players that would run unknown code. Remember those that the user gave."""
    for name in (name for player in parse_players(players) for name in player.outside_names):
        if not are_stored:
            remember(name)
        elif not is_known(name):
            raise PlayoutError(
                f"This run's {flag} include {name!r}, and a stored file never decides what code "
                f"runs or what it writes. If you trust that, give --{flag} yourself."
            )


def _mark(name: str) -> Path:
    return cache_folder() / "named" / hashlib.sha256(name.encode()).hexdigest()
