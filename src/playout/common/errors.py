"""The exceptions that Playout raises."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path


class PlayoutError(ValueError):
    """Something given to Playout cannot be used. The message names the cause."""


class MissingExtra(PlayoutError, ImportError):
    """An optional package is not installed."""


class GameError(PlayoutError):
    """A game's own code raised, broke the contract, hung or killed its worker."""

    suspects: Sequence[int] = ()
    """Where `game` is None, the games that it can have been."""
    replay: Path | None = None
    """The replay that repeats the failure, if one could be made."""

    def __init__(self, message: str, game: int | None) -> None:
        super().__init__(message)
        self.game = game

    def __reduce__(self) -> tuple[type, tuple[str, int | None]]:
        return type(self), (str(self), self.game)


@contextlib.contextmanager
def needs_extra(extra: str, package: str) -> Iterator[None]:
    """Around the import of an optional package: if it is missing, say how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        raise MissingExtra(
            f"This needs {package}. In Playout's folder, or with its wheel for the dot, run: "
            f"pip install '.[{extra}]'"
        ) from error


def unknown(kind: str, name: object, known: Iterable[str]) -> PlayoutError:
    """Return the error for a name that is not among `known`, with the nearest one if any."""
    choices = list(known)
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return PlayoutError(f"Unknown {kind} {name!r}.{hint} Choices: {', '.join(choices) or 'none'}.")
