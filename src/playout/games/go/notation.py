"""Points by name, as in D4, and the standard places of handicap stones."""

import re

from playout.common.errors import PlayoutError

LETTERS = "ABCDEFGHJKLMNOPQRST"
PASS = "pass"


def vertex_of(action: int, size: int) -> str:
    column, row = divmod(int(action), size)
    return PASS if action == size * size else f"{LETTERS[column]}{row + 1}"


def action_at(vertex: str, size: int) -> int:
    if vertex.lower() == PASS:
        return size * size
    match = re.fullmatch(f"([{LETTERS[:size]}])([0-9]{{1,2}})", vertex, re.IGNORECASE | re.ASCII)
    if not match or not 1 <= int(match[2]) <= size:
        raise PlayoutError(f"{vertex!r} is not a point of a {size} x {size} board.")
    return size * LETTERS.index(match[1].upper()) + int(match[2]) - 1


def most_handicap(size: int) -> int:
    return 0 if size < 7 else 4 if size == 7 or size % 2 == 0 else 9


def handicap_actions(stones: int, size: int) -> list[int]:
    """Return the fixed placement of the Go Text Protocol."""
    if stones and not 2 <= stones <= most_handicap(size):
        allowed = f"0, or from 2 to {most_handicap(size)}," if most_handicap(size) else "0"
        raise PlayoutError(f"handicap must be {allowed} on {size} x {size}, not {stones}.")
    near = 3 if size >= 13 else 2
    far, middle = size - 1 - near, size // 2
    corners = [(near, near), (far, far), (near, far), (far, near)]
    sides = [(near, middle), (far, middle), (middle, near), (middle, far)]
    points = (corners + sides)[:stones]
    if stones > 4 and stones % 2:
        points = [*points[: stones - 1], (middle, middle)]
    return [size * column + row for column, row in points]
