"""A player takes one strategic action at a time, but a script may take a set of them."""

from enum import IntEnum

from playout.games.layout import Discrete
from playout.games.rule import rule

_FIRST_SET = 9  # No game has more strategic actions than this.


def one_of(actions: type[IntEnum]) -> Discrete:
    return Discrete(len(actions), names=tuple(action.name for action in actions))


@rule(inline=True)
def flag(action: IntEnum) -> int:
    return 1 << action.value


@rule(inline=True)
def several(flags: int) -> int:
    """Return the action number by which a script chooses a set of actions at once."""
    return _FIRST_SET + flags


@rule(inline=True)
def flags_of(action: int) -> int:
    return 1 << action if action < _FIRST_SET else action - _FIRST_SET
