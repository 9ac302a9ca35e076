"""A run's folder: config.json, checkpoints/, metrics.jsonl, tensorboard/ and evaluation.json."""

import contextlib
import io
import itertools
import json
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from playout.common.errors import PlayoutError
from playout.common.files import PARTIAL_SUFFIX, append, write_atomically
from playout.learn import checkpoint
from playout.learn.checkpoint import FORMAT, SUFFIX, Checkpoint

RUNS = Path("runs")
SEEDS = "seeds.json"
"""Marks a folder that holds a run for each of several seeds."""
_ENTRIES = (
    "config.json",
    f"checkpoints/*{SUFFIX}",
    "metrics.jsonl",
    "tensorboard",
    "evaluation.json",
    SEEDS,
)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._events_name = ""

    @classmethod
    def default(cls, game_name: str, *, resume: bool) -> "RunFolder":
        """Return runs/GAME-N: the next free one, or to resume, the latest."""
        stem = re.sub(r"\W+", "_", game_name.rpartition(":")[2])
        matches = (re.fullmatch(rf"{stem}-(\d+)", path.name) for path in RUNS.glob(f"{stem}-*"))
        numbers = [int(match[1]) for match in matches if match]
        if resume:
            numbers = [n for n in numbers if cls(RUNS / f"{stem}-{n}").checkpoints()]
        latest = max(numbers, default=0)
        if resume and not latest:
            raise PlayoutError(
                f"There is no run of {stem} in {RUNS}/ to resume; name one with --out."
            )
        return cls(RUNS / f"{stem}-{latest if resume else latest + 1}")

    def checkpoints(self) -> list[Path]:
        """Return the checkpoints, oldest first."""
        return sorted((self.path / "checkpoints").glob(f"step-{'[0-9]' * 13}{SUFFIX}"))

    def check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise PlayoutError(f"{self.path} is a file, so it cannot hold a run.")
        if taken := [found.name for entry in _ENTRIES for found in self.path.glob(entry)]:
            raise PlayoutError(
                f"{self.path} already holds a run ({taken[0]}). Continue that one with --resume, "
                "or choose another --out."
            )

    @contextlib.contextmanager
    def opened(self, *, resume: bool) -> Iterator[None]:
        """Hold the folder for one trainer."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise PlayoutError(f"Another process is training in {self.path}.") from None
        try:
            if not resume:
                self.check_unused()
            for partial in itertools.chain(
                *(self.path.glob(f"{sub}.*{PARTIAL_SUFFIX}") for sub in ("", "checkpoints/"))
            ):
                partial.unlink()
            yield
        finally:
            lock.release()

    def discard(self) -> None:
        """Remove a run that has learned nothing, so that its folder can be used again."""
        shutil.rmtree(self.path / "tensorboard", ignore_errors=True)
        for path in self.checkpoints():
            path.unlink()
        for name in ("config.json", "metrics.jsonl"):
            (self.path / name).unlink(missing_ok=True)

    def write_json(self, name: str, content: Mapping[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **content}, indent=2)
        write_atomically(self.path / name, f"{text}\n".encode())

    def save_checkpoint(self, steps: int, keep: int, *content: Any) -> None:
        (self.path / "checkpoints").mkdir(exist_ok=True)
        checkpoint.save(self.path / "checkpoints" / f"step-{steps:013d}{SUFFIX}", *content)
        for old in self.checkpoints()[:-keep]:
            old.unlink()

    def start_metrics(self, steps: int) -> None:
        """Go on from `steps`. Rows from after the checkpoint are dropped: they will come again."""
        from tensorboard.compat.proto.event_pb2 import SessionLog

        path = self.path / "metrics.jsonl"
        # What follows the last line break is empty, or a row that a crash cut off.
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        try:
            kept = [line for line in lines if line.strip() and json.loads(line)["steps"] <= steps]
        except (ValueError, KeyError, TypeError) as error:
            raise PlayoutError(f"{path} has a line that is not a row of metrics.") from error
        write_atomically(path, b"".join(line + b"\n" for line in kept))
        (self.path / "evaluation.json").unlink(missing_ok=True)  # It judged older weights.
        (self.path / "tensorboard").mkdir(exist_ok=True)
        self._events_name = f"events.out.tfevents.{time.time():.6f}"  # They are read by name.
        self._add_event(file_version="brain.Event:2")
        # TensorBoard hides older events from here on.
        self._add_event(step=steps + 1, session_log=SessionLog(status=SessionLog.START))

    def log(self, row: Mapping[str, float]) -> None:
        from tensorboard.compat.proto.summary_pb2 import Summary

        append(self.path / "metrics.jsonl", f"{json.dumps({'format': FORMAT, **row})}\n".encode())
        values = [Summary.Value(tag=tag, simple_value=row[tag]) for tag in row if tag != "steps"]
        self._add_event(step=int(row["steps"]), summary=Summary(value=values))

    def _add_event(self, **fields: Any) -> None:
        """TensorBoard's own writer is a thread, which dies with a traceback on a full disk."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        event = Event(wall_time=time.time(), **fields)
        RecordWriter(record := io.BytesIO()).write(event.SerializeToString())
        append(self.path / "tensorboard" / self._events_name, record.getvalue())


def open_checkpoint(path: str | Path) -> Checkpoint:
    """Return the checkpoint at `path`, or the newest one of the run there."""
    path = Path(path).expanduser()
    if not path.exists():
        raise PlayoutError(f"There is no run or checkpoint at {path}.")
    if not path.is_dir():
        return checkpoint.load(path)
    found = RunFolder(path).checkpoints()
    if (path / SEEDS).exists():
        raise PlayoutError(f"{path} holds a run for each of several seeds; name one of its seed-N.")
    if not found:
        raise PlayoutError(f"{path} is not a run's folder: it has no checkpoints/step-*{SUFFIX}.")
    try:
        return checkpoint.load(found[-1])
    except PlayoutError as error:
        advice = f" Remove it to go back to {found[-2].name}." if len(found) > 1 else ""
        raise PlayoutError(f"{error}{advice}") from error
