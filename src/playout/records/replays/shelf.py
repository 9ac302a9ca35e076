"""Where replays are written, and how many of them stay."""

import itertools
import os
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from playout.common.errors import PlayoutError
from playout.common.files import write_atomically
from playout.common.options import Count, Options
from playout.records.replays import commands
from playout.records.replays.replay import SUFFIX, Replay


@dataclass(frozen=True, kw_only=True)
class ReplayOptions(Options):
    """Which games are kept."""

    save_replay_prefix: str | None = None
    """Write games as PREFIX<game>-<episode>.replay, for `playout watch`. It may name folders."""
    cmd_dumper_prefix: str | None = None
    """Write the same games as text lists of their commands, in PREFIX<game>-<episode>.cmd."""
    replay_every: Count | None = None
    """Keep one game in this many. By default 100 in training; an evaluation keeps max_replays."""
    max_replays: Count = 100
    """Training then removes the oldest that it wrote since its start; an evaluation stops."""

    @property
    def keeps_replays(self) -> bool:
        return self.save_replay_prefix is not None or self.cmd_dumper_prefix is not None


class Shelf:
    """It never overwrites a file, and removes only those that it wrote."""

    def __init__(self, options: ReplayOptions, catch_up: Callable[[], None] = lambda: None) -> None:
        """`catch_up` puts the replays that are still owed."""
        self._catch_up = catch_up
        given = {SUFFIX: options.save_replay_prefix, commands.SUFFIX: options.cmd_dumper_prefix}
        self._prefixes = {
            suffix: os.path.expanduser(prefix)  # noqa: PTH111 (a Path drops a final slash)
            for suffix, prefix in given.items()
            if prefix is not None
        }
        for suffix, prefix in self._prefixes.items():
            if prefix and Path(prefix).is_dir():
                prefix = self._prefixes[suffix] = f"{Path(prefix)}{os.sep}"
            try:  # Now, and not after the first game.
                _write(trial := Path(f"{prefix}{uuid.uuid4().hex[:16]}{suffix}"), b"")
                trial.unlink()
            except OSError as error:
                raise PlayoutError(f"No replay can be written to {prefix}: {error}.") from error
        self._most = options.max_replays
        self._written: deque[list[Path]] = deque()

    @property
    def paths(self) -> list[Path]:
        """The files that have been written and not removed, oldest first."""
        self._catch_up()
        return list(itertools.chain(*self._written))

    def put(self, replay: Replay, name: str) -> list[Path]:
        """A name that is taken gets a further number."""
        paths = []
        for suffix, prefix in self._prefixes.items():
            names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
            candidates = (Path(prefix + one + suffix) for one in names)
            paths.append(next(path for path in candidates if not path.exists()))
            content = replay.to_bytes() if suffix == SUFFIX else commands.as_text(replay).encode()
            _write(paths[-1], content)
        self._written.append(paths)
        if len(self._written) > self._most:
            for path in self._written.popleft():
                path.unlink(missing_ok=True)
        return paths


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
