"""A game's picture, as a list of shapes. What turns it into pixels lives elsewhere."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Shape(NamedTuple):
    kind: str
    points: tuple[float, ...]
    """x0, y0, x1, y1, ..."""
    colour: str
    size: float = 0.0
    text: str = ""

    def moved(self, x: float, y: float) -> "Shape":
        points = tuple(value + (y if place % 2 else x) for place, value in enumerate(self.points))
        return Shape(self.kind, points, self.colour, self.size, self.text)


@dataclass
class Canvas:
    """Coordinates are the game's own: x runs right to `width`, and y down to `height`.

    A colour is a CSS name or `#rrggbb`; `#rrggbbaa` lets what lies below shine through.
    """

    width: float = 1.0
    height: float = 1.0
    background: str = "#f6f4ee"
    shapes: list[Shape] = field(default_factory=list)
    sides: dict[str, str] = field(default_factory=dict)
    """The name and colour of each seat, or of each population, in order."""
    pace: float = 4.0
    """Steps or ticks in a second of playback."""

    def box(
        self, x: float, y: float, width: float, height: float, colour: str, rounding: float = 0.0
    ) -> None:
        """Fill a rectangle, given its top left corner."""
        self.shapes.append(Shape("box", (x, y, x + width, y + height), colour, rounding))

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self.ring(x, y, radius, colour, 0.0)

    def ring(self, x: float, y: float, radius: float, colour: str, thickness: float) -> None:
        """Fill the outer `thickness` of a disc."""
        corners = (x - radius, y - radius, x + radius, y + radius)
        self.shapes.append(Shape("disc", corners, colour, thickness))

    def line(self, *points: float, colour: str, thickness: float) -> None:
        """Join the points x0, y0, x1, y1, ..."""
        self.shapes.append(Shape("line", points, colour, thickness))

    def polygon(self, *points: float, colour: str) -> None:
        """Fill the outline x0, y0, x1, y1, ..."""
        self.shapes.append(Shape("polygon", points, colour))

    def label(self, x: float, y: float, text: str, colour: str, size: float) -> None:
        """Write `text`, centred on a point."""
        self.shapes.append(Shape("label", (x, y), colour, size, text))

    def spot(
        self, action: int, x: float, y: float, radius: float, area: tuple[float, ...] = ()
    ) -> None:
        """Say where an action lies: the viewer shows its share there, and a click plays it.

        Args:
            area: the left, top, right and bottom of where a click counts, if not around the spot.
        """
        area = area or (x - radius, y - radius, x + radius, y + radius)
        self.shapes.append(Shape("spot", (x, y, *area), "#00000000", radius, str(action)))
