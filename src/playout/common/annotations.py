"""Read a user's annotations, which may name what only a type checker imports."""

import dataclasses
import functools
import inspect
import operator
import sys
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeAliasType

from playout.common.errors import PlayoutError

_UNEVALUATED: dict[str, Any] = {}
if sys.version_info >= (3, 14):  # Not so on the machines of the GPU's checks; see pyproject.toml.
    from annotationlib import Format

    _UNEVALUATED = {"annotation_format": Format.FORWARDREF}


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function, **_UNEVALUATED)


def result_of(function: Callable[..., Any]) -> str:
    """Return the annotation of what `function` returns, as text."""
    result = signature_of(function).return_annotation
    try:
        return str(_without_aliases(result))
    except NameError:
        return str(result)


def has_annotations(cls: type) -> bool:
    try:
        return bool(inspect.get_annotations(cls))
    except NameError:
        return True


def type_of(cls: type, field: dataclasses.Field) -> Any:
    """Return the annotation of one field of a dataclass, without evaluating any other."""
    fields = {base: vars(base).get("__dataclass_fields__", {}) for base in reversed(cls.__mro__)}
    owner = next(
        base
        for base, own in fields.items()
        if field.name in own and own[field.name].type == field.type
    )
    names = {**vars(owner), **getattr(sys.modules.get(owner.__module__), "__dict__", {})}
    alone = types.SimpleNamespace(__annotations__={"own": field.type})
    try:
        return _without_aliases(typing.get_type_hints(alone, names, include_extras=True)["own"])
    except NameError as error:
        raise PlayoutError(
            f"The option {field.name} of {cls.__name__} cannot be checked: {error}. Import what "
            "its type names outside `if TYPE_CHECKING`."
        ) from error


def _without_aliases(annotation: Any) -> Any:
    """Spell out what `type` statements stand for, as deep as options are checked."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        return _without_aliases(annotation.__value__)
    if isinstance(origin, TypeAliasType):
        return _without_aliases(origin.__value__[arguments])
    if origin is Annotated:
        return Annotated[_without_aliases(arguments[0]), *arguments[1:]]
    if origin in (typing.Union, types.UnionType):
        none_last = sorted(map(_without_aliases, arguments), key=lambda one: one is types.NoneType)
        return functools.reduce(operator.or_, none_last)
    if origin is tuple:
        return types.GenericAlias(tuple, tuple(map(_without_aliases, arguments)))
    return annotation
