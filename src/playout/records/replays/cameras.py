"""Three ways to make a film: by a sketch rule, by a Python `draw`, and from images."""

import dataclasses
import io
import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from PIL import Image

from playout.common import plugins
from playout.common.errors import PlayoutError
from playout.compiler.build import Mode, build
from playout.games.canvas import Canvas, Shape
from playout.games.contract import CompiledGame
from playout.games.records import as_bytes, as_table
from playout.games.rule import rule
from playout.games.stamps import MARK, NO_KEY, Picture, Stamp
from playout.pools.board import Indices
from playout.records.replays.film import MAX_MARKS, Film, Look, changes_of, is_well_formed

LARGEST_IMAGE = 640
_WORDS = MARK.itemsize // 8  # Marks are compared and copied as 64-bit words.
_CHANGES_AT_ONCE = 2**14
_LINES_OF_FIELDS, _LONGEST_LINE = 24, 70


class StateCamera(Protocol):
    """Films a compiled game."""

    frame_time: int
    pauses: bool
    """Whether the game is to stop for each frame, by its config's `pause_every`."""

    def shoot(self, states: np.ndarray, chosen: Indices) -> None: ...

    def cut(self) -> Film:
        """Return the frames so far, and begin a new film."""


def camera_for(game: CompiledGame, mode: Mode = "fast") -> StateCamera:
    picture = None if game.draws_itself else game.describe_picture()
    if picture is not None:
        return SketchCamera(game, picture, mode)
    if game.draws_itself:
        return DrawCamera(game.draw)
    return DrawCamera(lambda state, canvas: _list_fields(game.rules.state, state, canvas))


class SketchCamera:
    _takes: list[tuple[np.ndarray, ...]]
    _total: int

    def __init__(self, game: CompiledGame, picture: Picture, mode: Mode) -> None:
        self.frame_time = picture.frame_time
        self.pauses = "pause_every" in (game.rules.config.dtype.names or ())
        self._look = Look(picture.backdrop, picture.stamps, picture.views)
        sketch, sheet, config = picture.sketch, picture.new_sheet(), game.rules.config

        @rule
        def note_changes(states: Any, chosen: Indices, frames: np.ndarray, work: tuple) -> int:
            """Sketch `chosen` states while there is room for their changes. Return how many."""
            configs, sheets, words, before, slots, changed = work
            filled = 0
            for frame in range(len(chosen)):
                if filled + len(words) > len(slots):
                    return frame
                sheets[0].count = 0
                sketch(states[chosen[frame]], configs[0], sheets[0])
                for slot in range(sheets[0].count):
                    difference = np.uint64(0)
                    for word in range(_WORDS):
                        difference |= words[slot, word] ^ before[slot, word]
                    if difference:
                        for word in range(_WORDS):
                            changed[filled, word] = before[slot, word] = words[slot, word]
                        slots[filled] = slot
                        filled += 1
                frames[frame, 0], frames[frame, 1] = sheets[0].count, filled
            return len(chosen)

        words, room = sheet["marks"][0].view("u8").reshape(-1, _WORDS), len(sheet["marks"][0])
        self._before = np.zeros_like(words)
        self._slots = np.zeros(room + _CHANGES_AT_ONCE, np.int32)
        self._changed = np.zeros((len(self._slots), _WORDS), np.uint64)
        configs = as_table(config)
        self._work = (configs, sheet, words, self._before, self._slots, self._changed)
        states, frames = np.zeros(1, game.state_dtype), np.zeros((1, 2), np.int64)
        example = (states, np.arange(1), frames, self._work)
        self._kernel = build(note_changes, example, mode, title=f"the picture of {game.title}")
        self._rewind()

    def shoot(self, states: np.ndarray, chosen: Indices) -> None:
        while len(chosen):
            frames = np.empty((len(chosen), 2), np.int64)
            done = self._kernel(states, chosen, frames, self._work)
            (counts, ends), times = frames[:done].T, states["time"][chosen[:done]]
            slots, marks = self._slots[: ends[-1]].copy(), self._changed[: ends[-1]].copy()
            self._takes.append((times, counts, ends + self._total, slots, marks))
            self._total, chosen = self._total + len(slots), chosen[done:]

    def cut(self) -> Film:
        takes = self._takes
        self._rewind()
        if not takes:
            return Film.blank()
        times, counts, ends, slots, marks = map(np.concatenate, zip(*takes, strict=True))
        changes = changes_of(slots, marks.view(MARK)[:, 0], self._look.scale)
        return Film(self._look, {"time": times, "count": counts, "end": ends}, changes)

    def _rewind(self) -> None:
        self._takes, self._total = [], 0
        self._before[:] = np.iinfo(np.uint64).max  # No mark looks like that.


class DrawCamera:
    """Each shape that `draw` makes becomes a mark, and what it looks like becomes a stamp."""

    frame_time, pauses = 1, False
    _backdrop: Canvas | None
    _before: list[Shape]

    def __init__(self, draw: Callable[[Any, Canvas], None]) -> None:
        self._draw = draw
        self._rewind()

    def shoot(self, states: np.ndarray, chosen: Indices) -> None:
        copies = as_bytes(states)[chosen].view(states.dtype).view(np.recarray)
        for state in copies:
            self.add(int(state["time"]), state)

    def add(self, time: int, subject: Any) -> None:
        try:
            self._draw(subject, canvas := Canvas())
        except Exception as error:
            raise PlayoutError(f"The game's draw raised {plugins.describe(error)}.") from error
        backdrop = self._backdrop = self._backdrop or dataclasses.replace(canvas, shapes=[])
        backdrop.width = max(backdrop.width, canvas.width)
        backdrop.height = max(backdrop.height, canvas.height)
        if canvas.background != backdrop.background:
            whole = (0, 0, backdrop.width, backdrop.height)
            canvas.shapes.insert(0, Shape("box", whole, canvas.background))
        if len(canvas.shapes) > MAX_MARKS or not 0 < min(canvas.width, canvas.height) < math.inf:
            raise PlayoutError(f"A picture needs a size, and at most {MAX_MARKS:,} shapes.")
        for slot, shape in enumerate(canvas.shapes):
            if slot >= len(self._before) or shape != self._before[slot]:
                self._slots.append(slot)
                self._marks.append(self._mark(shape))
        self._before = canvas.shapes
        self._frames.append((time, len(canvas.shapes), len(self._slots)))

    def cut(self) -> Film:
        if self._backdrop is None:
            return Film.blank()
        stamps = [Stamp(shapes=[shape] if shape else []) for shape in self._stamps]
        look, marks = Look(self._backdrop, stamps), np.array(self._marks, MARK)
        frames = dict(zip(("time", "count", "end"), np.array(self._frames).T, strict=True))
        film = Film(look, frames, changes_of(np.array(self._slots, np.int32), marks, look.scale))
        self._rewind()
        return film

    def _mark(self, shape: Shape) -> tuple[float, ...]:
        """A shape at no finite place, as a broken game makes them, is left out."""
        x, y, form = 0.0, 0.0, None
        if is_well_formed(shape):
            x, y = float(shape.points[0]), float(shape.points[1])
            points = tuple(round(float(at), 5) for at in shape.moved(-x, -y).points)
            form = Shape(shape.kind, points, shape.colour, float(shape.size), str(shape.text))
        return x, y, 0, 0, 0, self._stamps.setdefault(form, len(self._stamps)), NO_KEY, 0

    def _rewind(self) -> None:
        self._backdrop, self._before = None, []
        self._stamps: dict[Shape | None, int] = {}
        self._slots: list[int] = []
        self._marks: list[tuple[float, ...]] = []
        self._frames: list[tuple[int, int, int]] = []


class ImageCamera:
    def __init__(self, pace: float) -> None:
        self._pace, self._size = pace, (1, 1)
        self._images = io.BytesIO()
        self._frames: list[tuple[int, int, int]] = []

    def add(self, time: int, subject: Any) -> None:
        pixels = np.asarray(subject)
        if not is_image(pixels):
            raise PlayoutError(f"`render` gave {pixels.dtype}{list(pixels.shape)}, not an image.")
        image = Image.fromarray(pixels)
        image.thumbnail((LARGEST_IMAGE, LARGEST_IMAGE))
        image.save(self._images, "png", compress_level=3)
        self._size = image.size
        self._frames.append((time, 0, self._images.tell()))

    def cut(self) -> Film:
        if not self._frames:
            return Film.blank()
        frames = dict(zip(("time", "count", "end"), np.array(self._frames).T, strict=True))
        look = Look(Canvas(*self._size, "#000000", pace=self._pace))
        return Film(look, frames, images=np.frombuffer(self._images.getvalue(), np.uint8))


def is_image(array: np.ndarray) -> bool:
    return array.dtype == np.uint8 and array.ndim > 1 and array.shape[2:] in ((), (3,), (4,))


def _list_fields(own: np.dtype, state: Any, canvas: Canvas) -> None:
    """The picture of a game that draws none."""
    names = (own.names or ())[:_LINES_OF_FIELDS]
    canvas.width, canvas.height = 30, max(len(names) + 2, 12)
    for line, name in enumerate(names):
        values = np.asarray(state[name])
        shown = np.array2string(values.ravel()[:_LONGEST_LINE], precision=3, max_line_width=10**6)
        text = f"{name} = {shown if values.ndim else shown[1:-1]}"
        text = text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 3]}..."
        canvas.label(15, (canvas.height - len(names) + 1) / 2 + line, text, "#30343b", 0.7)
