"""A canvas as pixels."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from playout.games.canvas import Canvas
from playout.games.contract import CompiledGame, Game

LONGER_SIDE = 512
_OVERSAMPLING = 2  # Pillow does not smooth the edges of shapes.


def render_modes(game: Game) -> list[str]:
    """A compiled game has a picture if it draws one; any other is left to its pool."""
    is_blank = isinstance(game, CompiledGame) and type(game).draw is CompiledGame.draw
    return [] if is_blank else ["rgb_array"]


def pixels(canvas: Canvas, longer_side: int = LONGER_SIDE) -> np.ndarray:
    """Return the picture as [height, width, 3] bytes."""
    scale = _OVERSAMPLING * longer_side / max(canvas.width, canvas.height)
    size = (round(canvas.width * scale), round(canvas.height * scale))
    image = Image.new("RGB", size, canvas.background)
    pen = ImageDraw.Draw(image)
    for shape in canvas.shapes:
        points, thickness = [float(value * scale) for value in shape.points], shape.size * scale
        if shape.kind == "label":
            font = ImageFont.load_default(thickness)
            pen.text((points[0], points[1]), shape.text, shape.colour, font, anchor="mm")
        elif shape.kind == "line":
            pen.line(points, shape.colour, max(round(thickness), 1))
        else:
            (pen.rectangle if shape.kind == "box" else pen.ellipse)(points, shape.colour)
    return np.array(image.reduce(_OVERSAMPLING))
