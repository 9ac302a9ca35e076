"""A collection of records as arrays: parsed once and cached, then checked against the rules."""

import contextlib
import functools
import hashlib
import inspect
import io
import sys
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.files import cache_folder, write_atomically
from playout.games.go.game import Go
from playout.games.records import record
from playout.records import sgf
from playout.records.goban import EVENT, REASONS, REQUEST, Replayer
from playout.records.sources import sgf_files

ENTRY = record(
    first="i8",  # Its events.
    stop="i8",
    moves="i4",
    size="i2",
    to_move="i1",
    winner="i1",
    komi="f8",  # NaN where it is unknown.
    lot="f8",  # From 0 to 1, by its moves alone, so that copies of a game share a split.
    bad_move="i4",
)
_LISTED_SKIPS = 20
_LIKE_KOMI = 1.0  # 6.5 by territory is about 7.5 by area.


class Skip(NamedTuple):
    file: str
    move: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, move {self.move}: {self.reason}"


@dataclass(frozen=True)
class Corpus:
    """`game_record_idx` is a position in `entries`, which also holds the skipped records."""

    game: Go
    names: list[str]
    entries: np.ndarray
    events: np.ndarray
    skips: dict[int, Skip]

    @property
    def is_sound(self) -> np.ndarray:
        return ~np.isin(np.arange(len(self.entries)), list(self.skips))

    @property
    def is_held_out(self) -> np.ndarray:
        return self.entries["lot"] < self.game.held_out

    @functools.cached_property
    def labels(self) -> np.ndarray:
        """Each record's winner, where it was played with about the game's komi; otherwise 0."""
        return self.entries["winner"] * (abs(self.entries["komi"] - self.game.komi) <= _LIKE_KOMI)

    def position_counts(self) -> np.ndarray:
        """Return how many of each record's first positions the game's options use."""
        game = self.game
        counts = self.entries["moves"] - (game.num_future_actions - 1)
        counts = counts.clip(0, None if game.move_cutoff < 0 else game.move_cutoff)
        in_split = {"train": ~self.is_held_out, "test": self.is_held_out}.get(game.split, True)
        return (counts * (self.is_sound & in_split)).astype(np.int64)

    def totals(self) -> str:
        counts = self.position_counts()
        return (
            f"{self.game.list_file}: {len(self.entries):,} records, {len(self.skips):,} skipped. "
            f"Using {counts.sum():,} positions of {np.count_nonzero(counts):,} records."
        )

    def announce(self) -> None:
        """Say what was skipped, and raise if nothing is left."""
        lines = [f"Skipped {skip}." for skip in list(self.skips.values())[:_LISTED_SKIPS]]
        if len(self.skips) > len(lines):
            lines.append(
                f"And {len(self.skips) - len(lines):,} more, which `playout records` lists."
            )
        print(*lines, self.totals(), sep="\n", file=sys.stderr, flush=True)
        if self.position_counts().any():
            return
        game, sizes = self.game, np.bincount(self.entries["size"], minlength=2)[1:]
        if self.is_sound.any():
            cause = (
                f"none is left by split={game.split}, held_out={game.held_out}, "
                f"move_cutoff={game.move_cutoff} and num_future_actions={game.num_future_actions}"
            )
        elif sizes.any() and sizes.argmax() + 1 != game.size:
            cause = f"most of its records need --size {sizes.argmax() + 1}"
        else:
            cause = "all its records were skipped" if self.skips else "it holds no SGF file"
        raise NoPositions(f"{game.list_file} has no position to use: {cause}.")


class NoPositions(PlayoutError):
    """The options leave nothing of a corpus."""


def load_corpus(game: Go, replayer: Replayer) -> Corpus:
    arrays = _parsed(Path(game.list_file).expanduser())
    entries, events, names = arrays["entries"], arrays["events"], arrays["names"].tolist()
    problems = {
        index: (int(entries["bad_move"][index]), reason)
        for index, reason in enumerate(arrays["reasons"].tolist())
        if reason
    }
    for index in np.flatnonzero(entries["size"] != game.size).tolist():
        size = entries["size"][index]
        problems.setdefault(index, (0, f"its board has size {size}, and not {game.size}"))
    playable = np.setdiff1d(np.arange(len(entries)), list(problems)).astype(np.int64)
    requests = np.zeros(len(playable), REQUEST)
    for name in ("first", "stop", "to_move"):
        requests[name] = entries[name][playable]
    replayer.serve(requests, events, replayer.new_work())
    for index, request in zip(playable.tolist(), requests, strict=True):
        if request["flaw"]:
            problems[index] = (int(request["moves"]) + 1, REASONS[request["flaw"]])
    skips = {index: Skip(names[index], *problems[index]) for index in sorted(problems)}
    return Corpus(game, names, entries, events, skips)


def _parsed(source: Path) -> dict[str, np.ndarray]:
    """The cache is keyed by all the files' bytes and by the code that reads them."""
    digest = hashlib.sha256((inspect.getsource(sgf) + inspect.getsource(_parse)).encode())
    digest.update(repr((ENTRY, EVENT)).encode())
    for name, content in sgf_files(source):
        digest.update(repr((name, content)).encode())
    path = cache_folder() / "records" / f"{digest.hexdigest()}.npz"
    unusable = contextlib.suppress(OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile)
    with unusable, path.open("rb") as file, np.load(file) as stored:
        kinds = {"entries": ENTRY, "events": EVENT, "names": str, "reasons": str}
        return {name: stored[name].astype(kind) for name, kind in kinds.items()}
    arrays = _parse(sgf_files(source))
    with contextlib.suppress(OSError):  # A cache that cannot be written costs only time.
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, buffer.getvalue())
    return arrays


def _parse(files: Iterable[tuple[str, bytes | str]]) -> dict[str, np.ndarray]:
    names, reasons, entries, events, first = [], [], [], [np.zeros(0, EVENT)], 0
    for name, content in files:
        unread = isinstance(content, str)
        games = [sgf.Unreadable(0, content)] if unread else list(sgf.read_games(content))  # type: ignore[arg-type]
        for number, game in enumerate(games, 1):
            names.append(name if len(games) == 1 else f"{name} (game {number})")
            reasons.append(game.reason if isinstance(game, sgf.Unreadable) else "")
            if isinstance(game, sgf.Unreadable):
                entries.append((first, first, 0, 0, 0, 0, np.nan, 0.0, game.move))
                continue
            events.append(own := np.array(game.events, EVENT))
            lot = int.from_bytes(hashlib.sha256(own.tobytes()).digest()[:6]) / 2**48
            moves, stop = int(own["is_move"].sum()), first + len(own)
            komi = np.nan if game.komi is None else game.komi
            entries.append((first, stop, moves, game.size, game.to_move, game.winner, komi, lot, 0))
            first = stop
    return {
        "entries": np.array(entries, ENTRY),
        "events": np.concatenate(events).astype(EVENT),
        "names": np.array(names, str),
        "reasons": np.array(reasons, str),
    }
