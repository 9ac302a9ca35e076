"""The 3 x 3 shapes in which a move at the centre is usually urgent (Gelly et al., 2006)."""

import numpy as np

from playout.games.go.board import BLACK, EDGE, EMPTY, WHITE, size_of
from playout.games.rule import Record, rule

# Rows are split by "/". X and O are the two colours either way round, x is anything but X, o
# anything but O, # the edge and ? anything.
SHAPES = {
    "enclosing hane": "XOX/.../???",
    "hane that cannot be cut": "XO./.../?.?",
    "turn": "XO?/X../x.?",
    "diagonal attachment": ".O./X../...",
    "unprotected cut": "XO?/O.o/?o?",
    "peeped cut": "XO?/O.X/???",
    "push between": "?X?/O.O/ooo",
    "cut of a knight's move": "OX?/o.O/???",
    "chase along the edge": "X.?/O.?/###",
    "block of a cut on the edge": "OX?/X.O/###",
    "block of a link on the edge": "?X?/x.O/###",
    "descent": "?XO/x.x/###",
    "cut on the edge": "?OX/X.O/###",
}
_ANYTHING = {EMPTY, BLACK, WHITE, EDGE}


def _urgent_bits() -> np.ndarray:
    """Return one bit for each way in which the eight points around a centre can be filled."""
    is_urgent = np.zeros((len(_ANYTHING),) * 8, np.bool_)
    for x, o in ((BLACK, WHITE), (WHITE, BLACK)):
        meaning = {"X": {x}, "O": {o}, "x": _ANYTHING - {x}, "o": _ANYTHING - {o}}
        meaning |= {".": {EMPTY}, "#": {EDGE}, "?": _ANYTHING}
        for shape in SHAPES.values():
            grid = np.array([list(row) for row in shape.split("/")])
            for view in (np.rot90(side, turns) for side in (grid, grid.T) for turns in range(4)):
                is_urgent[np.ix_(*(list(meaning[mark]) for mark in np.delete(view, 4)))] = True
    return np.packbits(is_urgent, bitorder="little")  # A GPU has little room for constants.


URGENT_BITS = _urgent_bits()


@rule(inline=True)
def ring(state: Record, point: int) -> tuple[int, int, int, int, int, int, int, int]:
    """Return the eight points around one, column by column."""
    left, right = point - size_of(state) - 2, point + size_of(state) + 2
    return left - 1, left, left + 1, point - 1, point + 1, right - 1, right, right + 1


@rule(inline=True)
def has_urgent_shape(state: Record, point: int) -> bool:
    code = 0
    for around in ring(state, point):
        code = 4 * code + state.stones[around]
    return (URGENT_BITS[code >> 3] >> (code & 7)) & 1 == 1
