"""The protocol's colours and numbers."""

import re

from playout.common.errors import PlayoutError
from playout.games.go.board import BLACK, WHITE

COLOURS = {"b": BLACK, "black": BLACK, "w": WHITE, "white": WHITE}
NAME_OF = {BLACK: "black", WHITE: "white"}


def colour_of(word: str) -> int:
    if word.lower() not in COLOURS:
        raise PlayoutError(f"syntax error: {word!r} is not a colour")
    return COLOURS[word.lower()]


def whole(word: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", word):
        raise PlayoutError(f"syntax error: {word!r} is not a whole number")
    return int(word)


def number(word: str) -> float:
    if not re.fullmatch(r"[+-]?([0-9]{1,10}\.?[0-9]*|\.[0-9]+)", word):
        raise PlayoutError(f"syntax error: {word!r} is not a number")
    return float(word)
