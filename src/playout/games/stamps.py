"""A picture that compiled code can make: stamps that are drawn once, and a rule that places them.

A Python `draw` takes longer over one frame than MiniRTS takes over a hundred ticks. A `sketch` rule
only writes marks, each of which says which stamp goes where. Replays store marks and stamps.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from playout.games.canvas import Canvas, Shape
from playout.games.records import record
from playout.games.rule import Record, rule

NO_KEY = -1
WHOLE_VIEW = 0
"""The view that hides nothing. Seat s has view s + 1."""

MARK = record(
    x="f4",
    y="f4",
    u="f4",  # With `v`, where a link ends; or two further amounts.
    v="f4",
    amount="f4",
    stamp="i4",
    key="i4",  # Follows one thing from frame to frame. For an agent, its `entity`.
    hidden="i4",  # Bit v is set if view v leaves the mark out.
)

BAR_TRACK = "#20242c99"
_ALWAYS = 2.0  # No bar is that full.


@dataclass
class Stamp(Canvas):
    """Shapes around the point (0, 0), some of which take their form from the mark."""

    name: str = ""
    seat: int = -1
    """Whose it is. Links are left out of the views of other seats."""

    def bar(
        self,
        area: tuple[float, float, float, float],
        colour: str,
        source: str = "amount",
        *,
        when_full: bool = True,
    ) -> None:
        """A gauge in (left, top, right, bottom), filled to the share in the mark's `source`."""
        self.shapes.append(Shape("bar", area, colour, _ALWAYS if when_full else 1.0, source))

    def link(self, colour: str, thickness: float) -> None:
        """A line from the mark to its (u, v)."""
        self.shapes.append(Shape("link", (0, 0), colour, thickness))

    def cells(self, top: float, bottom: float, colour: str) -> None:
        """A row of boxes of width 1: one at x = i for each bit i, up to 23, of the amount."""
        self.shapes.append(Shape("cells", (0, top, 1, bottom), colour))

    def number(self, x: float, y: float, text: str, colour: str, size: float) -> None:
        """A label in which `{}` stands for the amount, as a whole number."""
        self.shapes.append(Shape("number", (x, y), colour, size, text))


@dataclass(frozen=True, kw_only=True)
class Picture:
    backdrop: Canvas
    """The picture's size, and what lies under the marks."""
    stamps: Sequence[Stamp]
    sketch: Callable[..., None]
    """`sketch(state, config, sheet)` calls `put` for each mark, from the bottom up."""
    most_marks: int
    views: Sequence[str] = field(default_factory=tuple)
    """Where seats see less than all: what their views are called."""
    frame_time: int = 1
    """Time between frames. It goes into the config's field `pause_every`, if there is one."""

    def new_sheet(self) -> np.ndarray:
        return np.zeros(1, record(count="i8", marks=(MARK, (self.most_marks,))))

    def draw(self, state: Record, config: Record, canvas: Canvas) -> None:
        """Run the sketch as plain Python, and put its shapes on `canvas`."""
        sheet = self.new_sheet().view(np.recarray)[0]
        self.sketch(state, config, sheet)
        vars(canvas).update(vars(self.backdrop), shapes=[*canvas.shapes, *self.backdrop.shapes])
        canvas.shapes += shapes_of(self.stamps, sheet["marks"][: sheet["count"]], WHOLE_VIEW)


@rule(inline=True)
def put(sheet: Record, stamp: int, x: float, y: float) -> Record:
    """Add a mark, and return it for its other fields. On a full sheet it replaces the last."""
    sheet.count = min(sheet.count + 1, len(sheet.marks))
    mark = sheet.marks[sheet.count - 1]
    mark.stamp, mark.x, mark.y, mark.key = stamp, x, y, NO_KEY
    mark.u = mark.v = mark.amount = mark.hidden = 0
    return mark


def shapes_of(stamps: Sequence[Stamp], marks: np.ndarray, view: int) -> Iterator[Shape]:
    """Yield the plain shapes of MARKs. The page's `shapes.js` does the same."""
    for x, y, u, v, amount, number, _, hidden in marks.tolist():
        if hidden >> view & 1:
            continue
        stamp, amounts = stamps[number], {"u": u, "v": v, "amount": amount}
        for shape in stamp.shapes:
            is_secret = view != WHOLE_VIEW and stamp.seat not in (-1, view - 1)
            if not (shape.kind == "link" and is_secret):
                yield from _formed(shape.moved(x, y), amounts)


def _formed(shape: Shape, amounts: dict[str, Any]) -> Iterator[Shape]:
    kind, points, colour, size, text = shape
    if kind == "link":
        yield Shape("line", (*points, amounts["u"], amounts["v"]), colour, size)
    elif kind == "number":
        yield Shape("label", points, colour, size, text.replace("{}", f"{amounts['amount']:,.0f}"))
    elif kind == "bar":
        (left, top, right, bottom), share = points, amounts[text]
        if share < size:
            yield Shape("box", points, BAR_TRACK)
            filled = left + (right - left) * min(max(share, 0), 1)
            yield Shape("box", (left, top, filled, bottom), colour)
    elif kind == "cells":
        (left, top, right, bottom), bits = points, int(amounts["amount"])
        for bit in range(bits.bit_length()):
            if bits >> bit & 1:
                yield Shape("box", (left + bit, top, right + bit, bottom), colour)
    else:
        yield shape
