"""Read a user's function, whose annotations may name what only a type checker imports."""

import inspect
import sys
from collections.abc import Callable
from typing import Any


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info < (3, 14):  # On the machines of the GPU's checks; see pyproject.toml.
        return inspect.signature(function)
    from annotationlib import Format

    return inspect.signature(function, annotation_format=Format.FORWARDREF)
