"""The frames of a replay: marks and their stamps, or PNG images. It needs nothing of the game."""

import functools
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from PIL import ImageColor

from playout.common.errors import PlayoutError
from playout.games.canvas import Canvas, Shape
from playout.games.stamps import MARK, WHOLE_VIEW, Stamp, shapes_of

Table = dict[str, np.ndarray]
"""Columns of one length."""

MAX_MARKS = 2**20
PLACES = ("x", "y", "u", "v")
"""The fields of a mark that are stored as whole multiples of 1 / `Look.scale`."""
_STEPS_ACROSS = 2**14  # At most, so that places fit in 16 bits.
_NUMBERS_OF = {
    "box": 4,
    "disc": 4,
    "label": 2,
    "spot": 6,
    "bar": 4,
    "link": 2,
    "cells": 4,
    "number": 2,
}
_COLOUR = re.compile("#[0-9a-f]{6}([0-9a-f]{2})?")


@dataclass(frozen=True)
class Look:
    """All that stays the same from frame to frame."""

    backdrop: Canvas
    stamps: Sequence[Stamp] = ()
    views: Sequence[str] = ()

    @property
    def scale(self) -> float:
        side = max(self.backdrop.width, self.backdrop.height)
        return 2.0 ** math.floor(math.log2(_STEPS_ACROSS / side))

    @functools.cached_property
    def encoded(self) -> bytes:
        """JSON, in which a shape that several stamps have is written once."""
        numbers: dict[Shape, int] = {}

        def numbered(canvas: Canvas) -> list[int]:
            return [numbers.setdefault(shape, len(numbers)) for shape in canvas.shapes]

        backdrop = self.backdrop
        content = {
            "width": float(backdrop.width),
            "height": float(backdrop.height),
            "background": as_hex(backdrop.background),
            "sides": [[name, as_hex(colour)] for name, colour in backdrop.sides.items()],
            "pace": float(backdrop.pace),
            "scale": self.scale,
            "views": list(self.views),
            "backdrop": numbered(backdrop),
            "stamps": [[stamp.name, int(stamp.seat), numbered(stamp)] for stamp in self.stamps],
            "shapes": [
                [kind, [round(float(at), 5) for at in points], as_hex(colour), float(size), text]
                for kind, points, colour, size, text in numbers
            ],
        }
        return json.dumps(content, separators=(",", ":"), allow_nan=False).encode()

    @classmethod
    def decoded(cls, encoded: bytes) -> "Look":
        stored = json.loads(encoded)
        shapes = [
            Shape(str(kind), tuple(map(float, points)), _colour(colour), float(size), str(text))
            for kind, points, colour, size, text in stored["shapes"]
        ]
        if not all(map(is_well_formed, shapes)):
            raise ValueError("a shape has the wrong form")
        width, height, pace = (float(stored[name]) for name in ("width", "height", "pace"))
        if not all(0 < number < math.inf for number in (width, height, pace)):
            raise ValueError("its picture has no size")
        backdrop = Canvas(
            width,
            height,
            _colour(stored["background"]),
            [shapes[number] for number in stored["backdrop"]],
            {str(name): _colour(colour) for name, colour in stored["sides"]},
            pace,
        )
        stamps = [
            Stamp(shapes=[shapes[number] for number in numbers], name=str(name), seat=int(seat))
            for name, seat, numbers in stored["stamps"]
        ]
        return cls(backdrop, stamps, tuple(map(str, stored["views"])))


@dataclass(frozen=True)
class Film:
    look: Look
    frames: Table
    """`time`; `count`, of the marks on the sheet; and `end`, in `changes` or in `images`."""
    changes: Table = field(default_factory=dict)
    """The `slot` on the sheet and the MARK that it gets, where that differs from the last frame."""
    images: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint8))

    @classmethod
    def blank(cls) -> "Film":
        only = np.zeros(1, np.int64)
        return cls(Look(Canvas(3, 2)), {"time": only, "count": only, "end": only})

    @property
    def times(self) -> np.ndarray:
        return self.frames["time"]

    def image(self, frame: int) -> bytes:
        ends = self.frames["end"]
        return self.images[ends[frame - 1] if frame else 0 : ends[frame]].tobytes()

    def sheets(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        """Yield the MARKs of ascending `frames`."""
        sheet, done = np.zeros(int(self.frames["count"].max()), MARK), 0
        for frame in frames:
            due = slice(done, done := int(self.frames["end"][frame]))
            # Of several changes to one slot, the last counts.
            slots, backwards = np.unique(self.changes["slot"][due][::-1], return_index=True)
            for name in MARK.names or ():
                values = self.changes[name][due][::-1][backwards]
                sheet[name][slots] = values / self.look.scale if name in PLACES else values
            yield sheet[: self.frames["count"][frame]].copy()

    def canvas(self, marks: np.ndarray, view: int = WHOLE_VIEW) -> Canvas:
        backdrop = self.look.backdrop
        shapes = [*backdrop.shapes, *shapes_of(self.look.stamps, marks, view)]
        return replace(backdrop, shapes=shapes)

    def check(self) -> None:
        """Raise a ValueError, or a KeyError, unless the parts fit together."""
        times, counts, ends = (self.frames[n].astype(np.int64) for n in ("time", "count", "end"))
        if not len(times) or min(np.diff(ends, prepend=0).min(), counts.min()) < 0:
            raise ValueError("its frames are missing or out of order")
        if ends[-1] != len(self.images if len(self.images) else self.changes.get("slot", ())):
            raise ValueError("its frames do not add up")
        if counts.max() > min(MAX_MARKS, ends[-1]):
            raise ValueError("a frame has too many marks")
        if self.changes:
            if self.changes.keys() != {"slot", *(MARK.names or ())}:
                raise ValueError("its marks have other fields")
            check_indices(self.changes["slot"], counts.max(), "a mark is off its sheet")
            check_indices(self.changes["stamp"], len(self.look.stamps), "a stamp is missing")


def is_well_formed(shape: Shape) -> bool:
    count = len(shape.points)
    if shape.kind in ("line", "polygon"):
        is_complete = count % 2 == 0 and count >= (2 if shape.kind == "line" else 6)
    else:
        is_complete = count == _NUMBERS_OF.get(shape.kind)
    has_source = shape.kind != "bar" or shape.text in ("u", "v", "amount")
    return is_complete and has_source and math.isfinite(sum(map(float, shape.points)) + shape.size)


def changes_of(slots: np.ndarray, marks: np.ndarray, scale: float) -> Table:
    changes = {"slot": slots} | {name: marks[name] for name in MARK.names or ()}
    return changes | {name: np.rint(marks[name] * scale).astype(np.int32) for name in PLACES}


def check_indices(indices: np.ndarray, count: Any, cause: str) -> None:
    if indices.size and (
        indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= count
    ):
        raise ValueError(cause)


@functools.lru_cache(maxsize=4096)
def as_hex(colour: str) -> str:
    try:
        return "#" + bytes(ImageColor.getrgb(colour)).hex()
    except (ValueError, TypeError, AttributeError):
        raise PlayoutError(f"A picture has the colour {colour!r}; write '#rrggbb'.") from None


def _colour(stored: str) -> str:
    if not _COLOUR.fullmatch(stored):
        raise ValueError("a colour is not #rrggbb")
    return stored
