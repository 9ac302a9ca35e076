"""The protocol's lines and replies, around any object that has the commands."""

import inspect
import queue
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import BinaryIO

from playout.common.errors import PlayoutError

Reply = str | Iterator[str] | None
"""An iterator's pieces are sent as they come. It should end once `Session.is_interrupted`."""

MAX_LINE = 100_000
_READ_AHEAD = 100  # Lines. Whoever sends more then waits for the engine.
_TOO_LONG = "too long"  # No word has a space, unless it has quotes too.
_WORD = re.compile(r'"[^"]*"(?![^ \t])|#.*|[^ \t#]+')
_ID = re.compile("[0-9]+")
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class Session:
    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._sink, self._is_over = sink, False
        self._lines: queue.Queue[list[str] | None] = queue.Queue(_READ_AHEAD)
        # A thread reads ahead, so that an analysis can notice the command that ends it.
        threading.Thread(target=self._read, args=(source,), daemon=True).start()

    def is_interrupted(self, wait: float = 0.0) -> bool:
        """Whether another command, or the end of the input, has come or comes within `wait`."""
        with self._lines.not_empty:
            return self._lines.not_empty.wait_for(lambda: bool(self._lines.queue), wait)

    def serve(self, commands: Mapping[str, Callable[..., Reply]]) -> None:
        """Answer until `quit` or the end of the input. Commands take their words as arguments."""

        def quit_() -> None:
            self._is_over = True

        known: dict[str, Callable[..., Reply]] = {
            "protocol_version": lambda: "2",
            "known_command": lambda name: str(name in known).lower(),
            "list_commands": lambda: "\n".join(sorted(known)),
            "quit": quit_,
            **commands,
        }
        while not self._is_over and (words := self._lines.get()) is not None:
            number = words.pop(0) if _ID.fullmatch(words[0]) else ""
            try:
                reply = _call(known, words)
            except (ValueError, OSError) as error:
                self._send(f"?{number} {' '.join(str(error).split())}\n\n")
                continue
            if isinstance(reply, str | None):
                self._send(f"={number} {reply or ''}\n\n")
                continue
            self._send(f"={number} \n")
            try:
                for piece in reply:
                    self._send(f"{piece}\n")
            except ValueError as error:  # The reply has begun, so it can no longer be a failure.
                print(f"playout: error: {error}", file=sys.stderr)
            self._send("\n")

    def _read(self, source: BinaryIO) -> None:
        while line := source.readline(MAX_LINE):
            text = _CONTROLS.sub("", line.decode("utf-8-sig", "surrogateescape"))
            words = [word for word in _WORD.findall(text) if word[0] != "#"]
            if len(line) == MAX_LINE and not line.endswith(b"\n"):
                while (rest := source.readline(MAX_LINE)) and not rest.endswith(b"\n"):
                    pass
                words = [*filter(_ID.fullmatch, words[:1]), _TOO_LONG]
            if words:
                self._lines.put(words)
        self._lines.put(None)

    def _send(self, text: str) -> None:
        self._sink.write(text.encode("utf-8", "surrogateescape"))
        self._sink.flush()


def _call(known: Mapping[str, Callable[..., Reply]], words: list[str]) -> Reply:
    if words == [_TOO_LONG]:
        raise PlayoutError(f"the line is longer than {MAX_LINE:,} bytes")
    if not words or words[0] not in known:
        raise PlayoutError("unknown command")
    try:
        inspect.signature(known[words[0]]).bind(*words[1:])
    except TypeError as error:
        raise PlayoutError(f"syntax error: {error}") from error
    return known[words[0]](*words[1:])
