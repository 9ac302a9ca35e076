"""Options are frozen dataclasses. This module checks their values against their annotations."""

import dataclasses
import functools
import json
import math
import numbers
import os
import sys
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from playout.common.annotations import type_of
from playout.common.errors import PlayoutError, unknown


@dataclass(frozen=True)
class Range:
    """Limits of a number, ends included: `max_tick: Annotated[int, Range(1, 10**9)] = 30_000`."""

    low: float
    high: float = math.inf

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"at least {self.low:,}"
        return f"from {self.low:,} to {self.high:,}"


Count = Annotated[int, Range(1, 2**31 - 1)]
Fraction = Annotated[float, Range(0, 1)]
NonNegative = Annotated[float, Range(0)]
Seed = Annotated[int, Range(0, 2**63 - 1)]
Workers = Annotated[int, Range(0, 1024)]
NumGames = Annotated[int, Range(1, 2**24)]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Base of option classes: a value of the wrong type or out of range is refused on creation."""

    def __post_init__(self) -> None:
        for name, annotation in option_types(type(self)).items():
            object.__setattr__(self, name, self._checked(name, annotation))

    def _checked(self, name: str, annotation: Any) -> Any:
        return checked(name, getattr(self, name), annotation)


@functools.cache
def _option_types(cls: Any) -> dict[str, Any]:
    return {field.name: type_of(cls, field) for field in dataclasses.fields(cls) if field.init}


def option_types(cls: Any) -> dict[str, Any]:
    """Return the annotation of each option of a dataclass."""
    return _option_types(cls)


def create[T](cls: type[T], values: Mapping[str, Any], owner: str) -> T:
    """Return `cls(**values)`, refusing by name any option that `owner` does not have."""
    for name in values:
        if name not in option_types(cls):
            raise unknown(f"{owner} option", name, option_types(cls))
    return cls(**values)


def owners_of(classes: Mapping[str, type]) -> dict[str, str]:
    """Return, for each option, which of the named `classes` has it. No two may share one."""
    owners: dict[str, str] = {}
    for owner, cls in classes.items():
        for name in option_types(cls):
            if owners.setdefault(name, owner) != owner:
                raise PlayoutError(
                    f"The {owner} has an option {name!r}, and so do the {owners[name]} options. "
                    "Rename it."
                )
    return owners


def deal_out(
    classes: Mapping[str, type], given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Create each of `classes` from one flat set of options. Unused `defaults` are ignored."""
    owners, values = owners_of(classes), {**(defaults or {}), **given}
    for name in given:
        if name not in owners:
            raise unknown("option", name, owners)
    return {
        owner: cls(**{name: value for name, value in values.items() if owners.get(name) == owner})
        for owner, cls in classes.items()
    }


def values_of(options: Any) -> dict[str, Any]:
    """Return an option object's values by name."""
    return {name: getattr(options, name) for name in option_types(type(options))}


def defaults_of(options: Any) -> dict[str, Any]:
    """Return the defaults that an option object's class declares, by name."""
    fields = dataclasses.fields(options)
    return {one.name: one.default for one in fields if one.default is not dataclasses.MISSING}


def json_object(name: str, given: Any) -> dict[str, Any]:
    """Return the value of an option that is a dict in Python, and JSON on the command line."""
    try:
        value = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError) as error:
        raise PlayoutError(f"{name} is not JSON: {error}.") from error
    if not isinstance(value, Mapping):
        raise PlayoutError(f"{name} must be a dict or JSON object, not {value!r}.")
    return dict(value)


def checked(name: str, value: Any, annotation: Any) -> Any:
    """Return `value` as the plain type that `annotation` asks for, or raise with the reason."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        value = checked(name, value, arguments[0])
        for limits in arguments[1:]:
            if isinstance(limits, Range) and not limits.low <= value <= limits.high:
                raise PlayoutError(f"{name} must be {limits}, not {value}.")
        return value
    if origin in (typing.Union, types.UnionType) and arguments[1:] == (type(None),):
        return None if value is None else checked(name, value, arguments[0])
    if origin is Literal and value not in arguments:
        raise unknown(name, value, map(str, arguments))
    if origin is tuple and arguments[1:] == (...,):
        if not isinstance(value, list | tuple):
            raise PlayoutError(f"{name} must be a list, not {value!r}.")
        return tuple(checked(name, item, arguments[0]) for item in value)
    if annotation not in _PLAIN_TYPES:
        return value
    accepted, description = _PLAIN_TYPES[annotation]
    if annotation is int and isinstance(value, float) and value.is_integer():
        return int(value)  # Such as 1e6.
    is_flag = isinstance(value, bool | np.bool_)
    if not isinstance(value, accepted) or is_flag != (annotation is bool):
        raise PlayoutError(f"{name} must be {description}, not {value!r}.")
    if annotation is float and (_is_huge(value) or not math.isfinite(value)):
        raise PlayoutError(f"{name} must be a finite number, not {value}.")
    return annotation(value)


def _is_huge(value: Any) -> bool:
    return isinstance(value, int) and abs(value) > sys.float_info.max


_PLAIN_TYPES: dict[Any, tuple[Any, str]] = {
    bool: (bool | np.bool_, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str | os.PathLike, "text"),
    Path: (str | os.PathLike, "a path"),
}
