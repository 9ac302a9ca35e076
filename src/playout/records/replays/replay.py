"""A replay, and its file: a first line with the format, then safetensors, compressed with zlib.

Nothing in it is ever unpickled, imported or run. The page reads the same bytes.
"""

import json
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors.numpy

from playout.common.errors import PlayoutError
from playout.common.files import read_limited, write_atomically
from playout.common.options import Options, Range, Seed, values_of
from playout.common.prefixes import within
from playout.games.facts import MAX_SEATS
from playout.games.seats import NOBODY
from playout.pools.pool import MAX_PLAYERS
from playout.records.replays.film import Film, Look, Table, check_indices

FORMAT = 1
SUFFIX = ".replay"
MAX_BYTES = 2**30
"""Of a file, and of what it unpacks to."""
WHOLE_SHARE = 2**16 - 1
RESULT_FIELDS = ("seat", "entity", "score", "length", "outcome", "fingerprint")
_FIRST_LINE = re.compile(rb"playout replay (\d{1,9})\n")
_INTEGERS = [(kind, np.iinfo(kind).min, np.iinfo(kind).max) for kind in ("u1", "i1", "i2", "i4")]
_COLUMNS = {
    "decisions": {"time", "seat", "entity", "label", "value", "options", "shares", "visits"},
    "tape": {"seat", "action"},
    "lives": set(RESULT_FIELDS),
}
_REAL_COLUMNS = ("value", "action", "score", "amount")
_WIDE_COLUMNS = ("options", "shares", "visits", "action")


@dataclass(frozen=True, kw_only=True)
class About(Options):
    """What a person reads."""

    title: str
    subtitle: str = ""
    time_unit: str = "steps"
    players: tuple[str, ...] = ()
    """One for each seat, or where agents are born and die, for each population."""
    has_lives: bool = False
    takes_turns: bool = False
    result: str = ""
    failure: str = ""
    """The error that the game ended with."""
    note: str = ""
    labels: tuple[str, ...] = ()
    """The texts of the actions that were taken."""
    option_names: Any = field(default_factory=dict)
    """By seat, or "*" for any other: the names of the columns of `pi` that were kept."""
    comments: Any = field(default_factory=dict)
    """Text by time."""


@dataclass(frozen=True, kw_only=True)
class Origin(Options):
    """With the tape, all that is needed to play the game again."""

    game: str
    options: Any
    """For `make`; None if JSON cannot hold them."""
    seed: Seed
    stream: Seed
    index: Seed
    episode: Seed
    seated: tuple[Annotated[int, Range(0, MAX_PLAYERS)], ...]
    """The number of each seat's player, which a script's draws depend on."""
    players: tuple[str, ...]
    """By ascending number. An AI_NN stands in for every player that is not a script."""
    length: Seed
    resigned: Annotated[int, Range(NOBODY, MAX_SEATS)] = NOBODY
    seen: int = 0
    """A checksum of the observations, in a game that is not compiled."""


@dataclass(frozen=True)
class Replay:
    about: About
    film: Film
    origin: Origin | None = None
    """None where the game cannot be played again."""
    decisions: Table = field(default_factory=dict)
    """Those of scripts too: `time`, `seat`, `entity`, `label` and `value`; and for the likeliest
    `options`, their `shares` of WHOLE_SHARE and a search's `visits`."""
    tape: Table = field(default_factory=dict)
    """The `seat` and `action` of each decision that came from outside the pool."""
    lives: Table = field(default_factory=dict)
    """RESULT_FIELDS, as `on_episodes` gave them."""

    def to_bytes(self) -> bytes:
        origin = None if self.origin is None else values_of(self.origin)
        header = json.dumps({"about": values_of(self.about), "origin": origin}).encode()
        arrays = {
            "header": np.frombuffer(header, np.uint8),
            "look": np.frombuffer(self.film.look.encoded, np.uint8),
            "images": self.film.images,
        }
        tables = {"frames": self.film.frames, "changes": self.film.changes}
        for name, table in (tables | {name: getattr(self, name) for name in _COLUMNS}).items():
            arrays |= {f"{name}.{key}": _narrowed(column) for key, column in table.items()}
        content = safetensors.numpy.save(arrays)
        if len(content) > MAX_BYTES:
            raise PlayoutError(f"A replay of {self.about.title} takes over {MAX_BYTES >> 30} GiB.")
        return b"playout replay %d\n" % FORMAT + zlib.compress(content, 1)

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path).expanduser(), self.to_bytes())


def load_replay(path: str | Path) -> Replay:
    """Open a replay. A file that is cut off, damaged or of another kind raises a PlayoutError."""
    return from_bytes(read_limited(path := Path(path).expanduser(), MAX_BYTES), path)


def from_bytes(content: bytes, path: Path) -> Replay:
    first_line = _FIRST_LINE.match(content)
    if first_line is None:
        raise PlayoutError(f"{path} is not a replay of Playout, or is cut off in its first line.")
    if (version := int(first_line[1])) != FORMAT:
        raise PlayoutError(f"{path} has format {version}; this Playout reads {FORMAT}. Upgrade it.")
    unpacker = zlib.decompressobj()
    try:
        unpacked = unpacker.decompress(content[first_line.end() :], MAX_BYTES + 1)
    except zlib.error as error:
        raise PlayoutError(f"{path} is damaged: {error}.") from error
    if len(unpacked) > MAX_BYTES:
        raise PlayoutError(f"{path} unpacks to over {MAX_BYTES >> 20:,} MiB, which is the limit.")
    if not unpacker.eof or unpacker.unused_data:
        raise PlayoutError(f"{path} {'has bytes after its end' if unpacker.eof else 'is cut off'}.")
    try:
        return _assembled(safetensors.numpy.load(unpacked))
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise PlayoutError(f"{path} is damaged: {type(error).__name__}: {error}") from error
    except safetensors.SafetensorError as error:
        raise PlayoutError(f"{path} is damaged: {error}") from error


def _assembled(arrays: Table) -> Replay:
    def table(name: str) -> Table:
        found = within(f"{name}.", arrays)
        if len({len(column) for column in found.values()}) > 1:
            raise ValueError(f"the columns of its {name} differ in length")
        if found and found.keys() != _COLUMNS.get(name, found.keys()):
            raise ValueError(f"its {name} have other columns")
        for key, column in found.items():
            is_whole = column.dtype.kind in "iu" or not column.size
            is_number = is_whole or (column.dtype.kind == "f" and key in _REAL_COLUMNS)
            if not is_number or column.ndim != 1 + (key in _WIDE_COLUMNS):
                raise ValueError(f"the {key} of its {name} has the wrong form")
        return {key: _widened(column) for key, column in found.items()}

    header = json.loads(arrays["header"].tobytes())
    look = Look.decoded(arrays["look"].tobytes())
    replay = Replay(
        About(**header["about"]),
        Film(look, table("frames"), table("changes"), arrays["images"]),
        None if header["origin"] is None else Origin(**header["origin"]),
        **{name: table(name) for name in _COLUMNS},
    )
    replay.film.check()
    if not all(isinstance(one, dict) for one in (replay.about.comments, replay.about.option_names)):
        raise ValueError("its comments or names are not listed by key")
    if replay.decisions:
        check_indices(replay.decisions["label"], len(replay.about.labels), "a label is missing")
        check_indices(replay.decisions["seat"], MAX_SEATS, "a seat is out of range")
    return replay


def _narrowed(column: np.ndarray) -> np.ndarray:
    """Return whole numbers in the smallest type that holds them."""
    if column.dtype.kind == "i" and column.size:
        low, high = column.min(), column.max()
        fitting = (kind for kind, least, most in _INTEGERS if least <= low and high <= most)
        return column.astype(next(fitting, column.dtype), order="C")
    return np.ascontiguousarray(column)


def _widened(column: np.ndarray) -> np.ndarray:
    """So that no user's arithmetic on a column wraps round."""
    is_narrow = column.dtype.kind in "iu" and column.itemsize < 4
    return column.astype(np.int32) if is_narrow else column
