"""A worker does not run the user's script, so it is told what that registered in Gymnasium."""

import contextlib
import pickle
import warnings
from collections.abc import Mapping

import gymnasium

from playout.common.errors import PlayoutError
from playout.games.outside.game import portable
from playout.pools.python.pickling import pickled


def registrations() -> dict[str, bytes]:
    found = {}
    for name, spec in gymnasium.registry.items():
        home = str(getattr(spec.entry_point, "__module__", spec.entry_point))
        if not home.startswith("gymnasium."):
            with contextlib.suppress(PlayoutError, AttributeError):  # It may well not be used.
                found[name] = pickled(portable(spec))
    return found


def register(found: Mapping[str, bytes]) -> None:
    # A package that is imported later, such as ale-py, registers its hundreds of names again.
    warnings.filterwarnings("ignore", ".*Overriding environment")
    for name, spec in found.items():
        with contextlib.suppress(ImportError):  # It may well not be used.
            gymnasium.registry[name] = pickle.loads(spec)
