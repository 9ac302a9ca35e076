"""A replay as a GIF, as one HTML file that needs nothing else, or as text."""

import base64
import io
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image

from playout.adapters.raster import LONGER_SIDE, pixels
from playout.common.errors import PlayoutError, unknown
from playout.common.files import write_atomically
from playout.common.options import Options, Range, create
from playout.games.stamps import WHOLE_VIEW
from playout.records.replays import commands
from playout.records.replays.film import Film
from playout.records.replays.replay import Replay
from playout.viewer.replays import open_any
from playout.viewer.server import page_files

MAX_GIF_PIXELS = 2**30
_LEAST_DELAY, _LAST_DELAY = 50, 1500  # Milliseconds.
_PALETTE_FRAMES = 8
_OFFLINE = "default-src 'none'; script-src data: 'unsafe-inline'; style-src 'unsafe-inline'; "


@dataclass(frozen=True, kw_only=True)
class GifOptions(Options):
    """A GIF."""

    size: Annotated[int, Range(16, 4096)] = LONGER_SIDE
    """Pixels on the longer side."""
    speed: Annotated[float, Range(0.01, 10_000)] = 1.0
    """As a multiple of the page's. There are at most 20 frames a second."""
    start: Annotated[int, Range(0)] = 0
    """The first tick or step."""
    end: Annotated[int, Range(0)] | None = None
    """The last one."""
    view: Annotated[int, Range(0)] | None = None
    """Show only what this seat sees."""


def export_replay(replay: Replay | str | Path, path: str | Path, **options: Any) -> None:
    """Write a replay as the kind of file that `path` ends in: .gif, .html, or .cmd or .txt.

    Args:
        options: for a GIF, `size`, `speed`, `start`, `end` and `view`.
    """
    path, gif = Path(path).expanduser(), create(GifOptions, options, "GIF")
    makers = {".gif": lambda one: as_gif(one.film, gif), ".html": as_html}
    makers |= dict.fromkeys((commands.SUFFIX, ".txt"), lambda one: commands.as_text(one).encode())
    if (suffix := path.suffix.lower()) not in makers:
        raise unknown("kind of export", suffix, makers)
    if options and suffix != ".gif":
        raise PlayoutError(f"{min(options)} is an option of a GIF, not of {path.name}.")
    replay = replay if isinstance(replay, Replay) else open_any(replay)
    try:
        content = makers[suffix](replay)
    except PlayoutError:
        raise
    except (ValueError, OverflowError) as error:  # A broken game can put its marks anywhere.
        raise PlayoutError(f"The replay's picture cannot be drawn: {error}.") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)


def as_html(replay: Replay) -> bytes:
    """The page, with its modules as data. All of the replay's text is inside its base64."""
    files = page_files()
    imports = {
        f"playout/{name}": "data:text/javascript;base64,"
        + _base64(text.replace(' from "./', ' from "playout/').encode())
        for name, text in files.items()
        if name.endswith(".js")
    }
    head = [
        f'<meta http-equiv="Content-Security-Policy" content="{_OFFLINE}'
        'img-src data:; connect-src data:">',
        f"<style>{files['style.css']}</style>",
        f'<script id="replay" type="text/plain">{_base64(replay.to_bytes())}</script>',
        f'<script type="importmap">{json.dumps({"imports": imports})}</script>',
        '<script type="module">import "playout/main.js";</script>',
    ]
    linked = re.compile(r'<link rel="stylesheet".*</script>', re.DOTALL)
    return linked.sub(lambda _: "\n".join(head), files["index.html"]).encode()


def as_gif(film: Film, options: GifOptions) -> bytes:
    if options.view is not None and options.view >= len(film.look.views):
        raise PlayoutError(f"This replay has no view of its own for seat {options.view}.")
    end = math.inf if options.end is None else options.end
    frames = np.flatnonzero((film.times >= options.start) & (film.times <= end))
    if not len(frames):
        raise PlayoutError(f"No frame lies between start and end; the last is at {film.times[-1]}.")
    # A GIF counts in hundredths of a second, so the moments are rounded, and not the delays.
    moments = 10 * np.rint(100 * film.times[frames] / film.look.backdrop.pace / options.speed)
    usual_delay = max(np.ptp(moments) / max(len(frames) - 1, 1), 1e-3)
    stride = math.ceil(round(_LEAST_DELAY / usual_delay, 1)) or 1
    kept = np.unique([*range(0, len(frames), stride), len(frames) - 1])
    frames, delays = frames[kept], [*np.diff(moments[kept]).clip(20, 60_000).tolist(), _LAST_DELAY]
    if len(frames) * options.size**2 > MAX_GIF_PIXELS:
        raise PlayoutError(
            f"A GIF of {len(frames):,} frames at size {options.size} has over {MAX_GIF_PIXELS:,} "
            "pixels. Raise speed, lower size, or give start and end."
        )
    # With one palette, what stands still is the same in each frame, and is stored once.
    samples = np.unique(frames[np.linspace(0, len(frames) - 1, _PALETTE_FRAMES).astype(int)])
    palette = Image.fromarray(np.vstack(list(_images(film, samples, options)))).quantize(
        255, Image.Quantize.MAXCOVERAGE, kmeans=2
    )
    first, *rest = (
        image.quantize(palette=palette, dither=Image.Dither.NONE)
        for image in _images(film, frames, options)
    )
    content = io.BytesIO()
    first.save(content, "gif", save_all=True, append_images=rest, duration=delays, loop=0)
    return content.getvalue()


def _images(film: Film, frames: np.ndarray, options: GifOptions) -> Iterator[Any]:
    backdrop, view = film.look.backdrop, WHOLE_VIEW if options.view is None else options.view + 1
    if not len(film.images):
        sheets = film.sheets(frames) if film.changes else (() for _ in frames)
        for marks in sheets:
            canvas = film.canvas(marks, view) if len(marks) else backdrop  # type: ignore[arg-type]
            yield Image.fromarray(pixels(canvas, options.size))
        return
    scale = options.size / max(backdrop.width, backdrop.height)
    size = (max(round(backdrop.width * scale), 1), max(round(backdrop.height * scale), 1))
    smoothing = Image.Resampling.NEAREST if scale >= 2 else Image.Resampling.LANCZOS
    for frame in frames:
        try:
            image = Image.open(io.BytesIO(film.image(frame)), formats=["png"]).convert("RGB")
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise PlayoutError(f"Frame {frame} of the replay is damaged: {error}.") from error
        yield image.resize(size, smoothing)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
