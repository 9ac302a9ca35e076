"""A film of what a seat saw, for a game that is not compiled and whose screen cannot be had."""

import functools
import zlib
from collections.abc import Sequence

import numpy as np

from playout.games.canvas import Canvas
from playout.games.layout import Observation
from playout.records.replays.cameras import DrawCamera, ImageCamera, is_image
from playout.records.replays.film import Film

_MOST_NUMBERS = 24
_SMALLEST_IMAGE = 8


def observed_film(layout: Observation, views: Sequence[tuple[int, bytes]], pace: float) -> Film:
    """Images are shown as they are, and other observations as a bar for each number."""
    shape = layout.shape[1:] if layout.is_history else layout.shape

    def unpacked(packed: bytes) -> np.ndarray:
        return np.frombuffer(zlib.decompress(packed), layout.dtype).reshape(shape)

    if not views:
        return Film.blank()
    if _as_image(unpacked(views[0][1])) is not None:
        images = ImageCamera(pace)
        for time, packed in views:
            images.add(time, _as_image(unpacked(packed)))
        return images.cut()
    numbers = np.array([_numbers(unpacked(packed)) for _, packed in views])
    largest = np.abs(np.nan_to_num(numbers)).max(0)
    bars = DrawCamera(functools.partial(_draw_bars, np.where(largest > 0, largest, 1), pace))
    for (time, _), row in zip(views, numbers, strict=True):
        bars.add(time, row)
    return bars.cut()


def _as_image(view: np.ndarray) -> np.ndarray | None:
    if view.ndim == 3 and view.shape[2] > 4:  # Channels first.
        view = view.transpose(1, 2, 0)
    view = view[..., -1] if view.ndim == 3 and view.shape[2] != 3 else view
    return view if is_image(view) and min(view.shape[:2]) >= _SMALLEST_IMAGE else None


def _numbers(view: np.ndarray) -> np.ndarray:
    parts = [_numbers(view[name]) for name in view.dtype.names or ()] or [view.ravel()]
    return np.concatenate(parts)[:_MOST_NUMBERS].astype(np.float64)


def _draw_bars(largest: np.ndarray, pace: float, numbers: np.ndarray, canvas: Canvas) -> None:
    canvas.width, canvas.height, canvas.pace = 24, max(len(numbers) + 2, 12), pace
    top = (canvas.height - len(numbers)) / 2
    canvas.line(14, top, 14, top + len(numbers), colour="#b9b4a6", thickness=0.04)
    for place, (number, share) in enumerate(zip(numbers, numbers / largest, strict=True)):
        y, length = top + place + 0.5, round(8 * share, 2)
        canvas.label(1.5, y, f"s[{place}]", "#77777d", 0.55)
        canvas.label(4, y, f"{number:.3g}", "#30343b", 0.55)
        canvas.box(min(14, 14 + length), y - 0.3, abs(length), 0.6, "#2f6fde")
