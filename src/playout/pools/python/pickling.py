"""Pickle for a worker. What a script, a notebook or a `file.py` defines goes by value."""

import sys
from typing import Any

import cloudpickle

from playout.common import plugins
from playout.common.errors import PlayoutError


def pickled(value: Any) -> bytes:
    for name, module in list(sys.modules.items()):
        if name.startswith(plugins.FILE_MODULE):
            cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise PlayoutError(
            f"The game cannot be sent to a worker process: {error}. Create files, locks and "
            "connections inside the game, or use workers=0."
        ) from error
