"""Messages over a socket, at a fraction of the cost of multiprocessing's connections."""

import socket

_HEADER_BYTES = 8
_PIECE_BYTES = 2**20


class Channel:
    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        self._patience = end.gettimeout()

    def send(self, message: bytes) -> None:
        if len(message) > _HEADER_BYTES or not self._patience:  # It may not fit in at once.
            self._wait_up_to(None)
        self._socket.sendall(len(message).to_bytes(_HEADER_BYTES) + message)

    def receive(self, patience: float | None = None) -> bytes | None:
        """Return the next message, or None if none has begun within `patience` seconds."""
        self._wait_up_to(patience)
        try:
            header = self._socket.recv(_HEADER_BYTES)
        except (TimeoutError, BlockingIOError):
            return None
        if header == _EMPTY:
            return b""
        self._wait_up_to(None)
        return self._read(int.from_bytes(header + self._read(_HEADER_BYTES - len(header))))

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def _read(self, count: int) -> bytes:
        parts = []
        while count:
            parts.append(self._socket.recv(min(count, _PIECE_BYTES)))
            if not parts[-1]:
                raise ConnectionResetError("The other end has closed.")
            count -= len(parts[-1])
        return b"".join(parts)

    def _wait_up_to(self, seconds: float | None) -> None:
        if seconds != self._patience:
            self._socket.settimeout(seconds)
            self._patience = seconds


_EMPTY = bytes(_HEADER_BYTES)
