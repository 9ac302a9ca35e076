"""The one exception that Playout raises for bad input."""

import difflib
from collections.abc import Iterable


class PlayoutError(ValueError):
    """Something given to Playout cannot be used. The message names the cause."""


def unknown(kind: str, name: object, known: Iterable[str]) -> PlayoutError:
    """Return the error for a name that is not among `known`, with the nearest one if any."""
    choices = list(known)
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return PlayoutError(f"Unknown {kind} {name!r}.{hint} Choices: {', '.join(choices) or 'none'}.")
