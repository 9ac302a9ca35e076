"""A canvas as pixels."""

import functools

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from playout.games.canvas import Canvas, Shape
from playout.games.contract import CompiledGame, Game

LONGER_SIDE = 512
_OVERSAMPLING = 2  # Pillow does not smooth the edges of shapes.

_font = functools.lru_cache(maxsize=32)(ImageFont.load_default)


def render_modes(game: Game) -> list[str]:
    """A compiled game has a picture if it draws one; any other is left to its pool."""
    is_blank = isinstance(game, CompiledGame) and not (game.draws_itself or game.describe_picture())
    return [] if is_blank else ["rgb_array"]


def pixels(canvas: Canvas, longer_side: int = LONGER_SIDE) -> np.ndarray:
    """Return the picture as [height, width, 3] bytes."""
    scale = _OVERSAMPLING * longer_side / max(canvas.width, canvas.height)
    size = (round(canvas.width * scale), round(canvas.height * scale))
    image = Image.new("RGB", size, canvas.background)
    pen = ImageDraw.Draw(image, "RGBA")
    for shape in canvas.shapes:
        _paint(pen, shape, scale)
    return np.array(image.reduce(_OVERSAMPLING))


def _paint(pen: ImageDraw.ImageDraw, shape: Shape, scale: float) -> None:
    points, colour = [float(value * scale) for value in shape.points], shape.colour
    size = max(round(shape.size * scale), 1)
    if shape.kind == "label":
        pen.text((points[0], points[1]), shape.text, colour, _font(size), anchor="mm")
    elif shape.kind == "line":
        pen.line(points, colour, size, joint="curve")
    elif shape.kind == "polygon":
        pen.polygon(points, colour)
    elif shape.kind in ("box", "disc"):
        # Pillow includes the far edges, on which see-through neighbours would overlap.
        left, top, right, bottom = map(round, points)
        corners = (left, top, right - 1, bottom - 1)
        if right <= left or bottom <= top:
            return
        if shape.kind == "box":
            pen.rounded_rectangle(corners, size if shape.size else 0, colour)
        elif shape.size:
            pen.ellipse(corners, outline=colour, width=size)
        else:
            pen.ellipse(corners, colour)
