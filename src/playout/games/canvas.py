"""A game's picture, as a list of shapes. What turns it into pixels lives elsewhere."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Shape(NamedTuple):
    kind: str
    points: tuple[float, ...]
    colour: str
    size: float = 0.0
    text: str = ""


@dataclass
class Canvas:
    """Coordinates are the game's own: x runs right to `width`, and y down to `height`."""

    width: float = 1.0
    height: float = 1.0
    background: str = "#f6f4ee"
    shapes: list[Shape] = field(default_factory=list)

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        """Fill a rectangle, given its top left corner."""
        self.shapes.append(Shape("box", (x, y, x + width, y + height), colour))

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self.shapes.append(Shape("disc", (x - radius, y - radius, x + radius, y + radius), colour))

    def line(self, *points: float, colour: str, thickness: float) -> None:
        """Join the points x0, y0, x1, y1, ..."""
        self.shapes.append(Shape("line", points, colour, thickness))

    def label(self, x: float, y: float, text: str, colour: str, size: float) -> None:
        """Write `text`, centred on a point."""
        self.shapes.append(Shape("label", (x, y), colour, size, text))
