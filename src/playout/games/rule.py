"""The `@rule` marker. It changes nothing; `playout.compiler` acts on it when a game is run."""

from collections.abc import Callable
from typing import Any, overload

type Record = Any
"""A NumPy record, whose fields are attributes. Type checkers cannot see a dtype's fields."""

_MARK = "playout_rule_inline"


@overload
def rule[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def rule[F: Callable[..., Any]](*, inline: bool) -> Callable[[F], F]: ...
def rule(function: Any = None, /, *, inline: bool = False) -> Any:
    """Mark a function as part of a game's rules, so that it is compiled with the game.

    `inline=True` pastes it into every caller, which pays for small rules in a hot loop.
    """

    def mark[F](function: F) -> F:
        setattr(function, _MARK, inline)
        return function

    return mark if function is None else mark(function)


def is_rule(value: object) -> bool:
    return callable(value) and hasattr(value, _MARK)


def is_inline(function: object) -> bool:
    return bool(getattr(function, _MARK, False))
