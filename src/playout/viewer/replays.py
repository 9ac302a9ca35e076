"""The site of replays and SGF files."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path

from aiohttp import web

from playout.common.errors import PlayoutError
from playout.common.files import read_limited
from playout.records.replays.replay import MAX_BYTES, SUFFIX, Replay, from_bytes, load_replay
from playout.records.sources import SGF, has_suffix
from playout.viewer.server import numbered

MAX_FILES = 10_000


def open_any(path: str | Path) -> Replay:
    """Open a replay, or an SGF file as one."""
    path = Path(path).expanduser()
    if not has_suffix(path, SGF):
        return load_replay(path)
    from playout.records.replays.from_sgf import replay_of_sgf  # A replay needs no compiler.

    return replay_of_sgf(path)


class ReplaySite:
    page = "replays"

    def __init__(self, paths: Sequence[Path]) -> None:
        """A folder stands for the files that it holds now. The first file is checked at once."""
        self._files = [file for path in paths for file in _files_in(path)]
        if len(self._files) > MAX_FILES:
            raise PlayoutError(f"Those are {len(self._files):,} files; the limit is {MAX_FILES:,}.")
        has_one_folder = len({file.parent for file in self._files}) == 1
        self.names = [file.name if has_one_folder else str(file) for file in self._files]
        _checked_bytes(self._files[0])

    def routes(self) -> Iterable[web.RouteDef]:
        return [web.get(r"/api/replays/{number:\d{1,9}}", self._send)]

    def close(self) -> None:
        return

    async def _send(self, request: web.Request) -> web.Response:
        content = await asyncio.to_thread(_checked_bytes, numbered(request, self._files))
        return web.Response(body=content)


def _files_in(path: Path) -> list[Path]:
    """Return the newest first. A link that leads out of the folder was not given to us."""
    if not path.is_dir():
        return [path]
    inside = (file for file in path.iterdir() if file.is_file() and not file.is_symlink())
    files = [file for file in inside if has_suffix(file, SUFFIX, SGF)]
    if not files:
        raise PlayoutError(f"{path} is not a run's folder, and holds no {SUFFIX} or .sgf files.")
    return sorted(files, key=lambda file: (-file.stat().st_mtime, file.name))


def _checked_bytes(path: Path) -> bytes:
    if has_suffix(path, SGF):
        return open_any(path).to_bytes()
    from_bytes(content := read_limited(path, MAX_BYTES), path)
    return content
