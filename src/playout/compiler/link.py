"""Follow a rule to everything that it uses, to digest it or to make a private copy of it all."""

import dis
import enum
import functools
import hashlib
import pickle
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from playout.common.annotations import result_of
from playout.common.errors import PlayoutError
from playout.games.rule import is_inline, is_rule

# Numba implements these itself, and the digest holds Numba's and NumPy's versions.
_LIBRARIES = {"builtins", "cmath", "math", "numba", "numpy", "operator", "_operator"}
_UNSEEDED = ("random", "numpy.random")


def digest(entry: Callable[..., Any]) -> str:
    """Return a hash of the code of `entry`, of every rule it reaches, and of their constants.

    It is taken from the live objects, not from files, so it also follows a constant that is
    computed at import, a rule from a notebook, and a file that is edited while Python runs.
    """
    seen: dict[int, int] = {}

    def describe(value: Any, user: Any) -> Any:
        if function := _compilable(value, user):
            if id(function) in seen:
                return seen[id(function)]
            seen[id(function)] = len(seen)
            used = [(path, describe(item, function)) for path, item in _references(function)]
            defaults = describe(function.__defaults__, function)
            marks = is_inline(function), returns_view(function)
            return _describe_code(function.__code__), marks, defaults, used
        if isinstance(value, tuple):
            return getattr(value, "_fields", None), [describe(item, user) for item in value]
        if isinstance(value, np.ndarray | np.generic):
            return repr(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, enum.Enum):
            return describe(type(value), user), value.name
        if isinstance(value, enum.EnumMeta):
            return value.__name__, repr(value.__members__)
        if isinstance(value, type | types.ModuleType | types.BuiltinFunctionType):
            return value.__name__, getattr(value, "_fields", None)
        if isinstance(value, int | float | complex | str | bytes | np.dtype | None):
            return repr(value)
        return _describe_other(value, user)

    return hashlib.sha256(repr(describe(entry, entry)).encode()).hexdigest()


def copy_rules(
    entry: Any,
    label: str,
    prepare: Callable[[Any], None],
    substitutes: Sequence[tuple[Any, Any]] = (),
) -> Any:
    """Return a copy of `entry` that reaches only copies, each passed to `prepare` once.

    Numba freezes a function's globals on first use and names machine code after the function.
    Fresh copies under a unique `label` keep one version of a game from running another's code.

    Args:
        substitutes: pairs of a function, and what the copies are to call in its place.
    """
    copies: dict[int, Any] = {}

    def copy(value: Any, user: Any) -> Any:
        for old, new in substitutes:
            if old is value:
                return new
        function = _compilable(value, user)
        if function is None:
            return value
        if id(function) not in copies:
            code, space = function.__code__, dict(function.__globals__)
            cells = {name: types.CellType() for name in code.co_freevars}
            twin = copies[id(function)] = types.FunctionType(
                code, space, None, function.__defaults__, tuple(cells.values())
            )
            twin.__dict__.update(function.__dict__)
            twin.__annotations__ = {"return": result_of(function)}
            twin.__module__, twin.__qualname__ = __name__, f"{function.__name__}_{label}"
            used: dict[str, Any] = {}
            for path, item in _references(function):
                _place(used, path, copy(item, function))
            for name, item in used.items():
                if name in cells:
                    cells[name].cell_contents = item
                else:
                    space[name] = item
            prepare(twin)
        return copies[id(function)]

    return copy(entry, entry)


def returns_view(function: Any) -> bool:
    return "ndarray" in result_of(function).lower()  # Or NDArray.


def _compilable(value: Any, user: Any) -> Any:
    """Return the Python function behind a rule or an `@njit` function, or else None."""
    function = getattr(value, "py_func", value)
    library = str(getattr(function, "__module__", ""))
    owner = type(getattr(function, "__self__", None)).__module__
    if callable(function) and (library in _UNSEEDED or owner.startswith(_UNSEEDED)):
        raise PlayoutError(
            f"The rule {user.__name__} draws from a global generator, which no seed or snapshot "
            "covers. Use playout.uniform, randint or chance with state.rng."
        )
    if not isinstance(function, types.FunctionType) or library.split(".")[0] in _LIBRARIES:
        return None
    if function is value and not is_rule(function):
        raise PlayoutError(
            f"The rule {user.__name__} calls {function.__name__}, which is not marked "
            f"@playout.rule ({function.__code__.co_filename}, "
            f"line {function.__code__.co_firstlineno})."
        )
    return function


def _references(function: types.FunctionType) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each outside value that `function` reads, with its path: ("math", "pi") for math.pi."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for name, cell in cells.items():
        if not isinstance(cell.cell_contents, types.ModuleType):
            yield (name,), cell.cell_contents
    for code in _nested_codes(function.__code__):
        path: tuple[str, ...] = ()
        value = None
        for operation, name in _lookups(code):
            if operation in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, types.ModuleType):
                path, value = (*path, name), getattr(value, name, None)
                continue
            if path:
                yield path, value
            path, value = (), None
            if operation == "LOAD_GLOBAL" and name in function.__globals__:
                path, value = (name,), function.__globals__[name]
            elif operation == "LOAD_DEREF" and name in cells:
                path, value = (name,), cells[name].cell_contents


@functools.lru_cache(maxsize=4096)
def _lookups(code: types.CodeType) -> tuple[tuple[str, str], ...]:
    """Return the instructions that read a name, with ("", "") for each run of others."""
    found = [("", "")]
    for one in dis.get_instructions(code):
        if one.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_GLOBAL", "LOAD_DEREF"):
            found.append((one.opname, one.argval))
        elif one.opname != "EXTENDED_ARG" and found[-1][0]:
            found.append(("", ""))
    return tuple(found)


def _place(space: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    """Set `space[path]`, with stand-in modules on the way that hold only what the rule reads."""
    for name in path[:-1]:
        space = vars(space.setdefault(name, types.ModuleType(name)))
    space[path[-1]] = value


def _nested_codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested_codes(constant)


def _describe_code(code: types.CodeType) -> list[Any]:
    return [
        (
            part.co_name,
            part.co_code,
            part.co_names,
            part.co_varnames,
            part.co_freevars,
            part.co_argcount,
            [item for item in part.co_consts if not isinstance(item, types.CodeType)],
        )
        for part in _nested_codes(code)
    ]


def _describe_other(value: Any, user: Any) -> bytes:
    if isinstance(value, list | dict | set):
        raise PlayoutError(
            f"The rule {user.__name__} reads a {type(value).__name__} from outside itself. Make "
            "it a tuple or a NumPy array, or pass it in the game's config."
        )
    try:
        return pickle.dumps(value)
    except Exception as error:
        raise PlayoutError(f"The rule {user.__name__} cannot use {value!r}.") from error
