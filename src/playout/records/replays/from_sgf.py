"""An SGF file's first game as a replay, with its names and comments."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
from sgfmill import sgf

from playout.common.errors import PlayoutError
from playout.common.files import read_limited
from playout.games.go.board import LARGEST, SMALLEST
from playout.games.go.game import Go
from playout.games.go.notation import vertex_of
from playout.records.goban import Goban
from playout.records.replays.cameras import camera_for
from playout.records.replays.replay import About, Replay
from playout.records.sgf import Unreadable, read_games
from playout.records.sources import MAX_FILE_BYTES


def replay_of_sgf(path: Path) -> Replay:
    content = read_limited(path, MAX_FILE_BYTES)
    games = read_games(content)
    record = next(games)
    if isinstance(record, Unreadable):
        where = f" at move {record.move}" if record.move else ""
        raise PlayoutError(f"{path} cannot be read{where}: {record.reason}.")
    if not SMALLEST <= record.size <= LARGEST:
        raise PlayoutError(f"{path} has size {record.size}, not {SMALLEST} to {LARGEST}.")
    # A record is shown as it was played, under whatever rules that was.
    game = Go(size=record.size, ko="simple", suicide=True)
    goban, camera, events = Goban(game), camera_for(game), record.events
    places = [place for place, event in enumerate(events) if event.is_move]
    notes = ["The file has further games, which are not shown."] if next(games, None) else []
    moves = []
    for count, end in enumerate([*places, len(events)]):
        colour = events[end].colour if end < len(events) else record.to_move
        position = goban.position(events[:end], colour)
        if position.flaw:
            notes.append(f"The game stops before move {count}: {position.flaw}.")
            break
        position.states["time"] = count
        camera.shoot(position.states, np.zeros(1, np.int64))
        moves = [events[place] for place in places[:count]]
    names, comments = _texts(content)
    about = About(
        title="Go",
        subtitle=path.name,
        time_unit="moves",
        players=names,
        takes_turns=True,
        result=f"Result: {record.result or 'not recorded'}",
        note=" ".join(notes),
        labels=tuple(vertex_of(move.action, record.size) for move in moves),
        comments=comments,
    )
    numbers, seats = np.arange(len(moves)), np.array([move.colour - 1 for move in moves], np.int64)
    decisions = {"time": numbers, "seat": seats, "entity": seats, "label": numbers}
    decisions |= dict.fromkeys(("options", "shares", "visits"), np.zeros((len(moves), 0), "u2"))
    decisions["value"] = np.full(len(moves), np.nan, np.float32)
    return Replay(about, camera.cut(), decisions=decisions)


def _texts(content: bytes) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the players' names, and the comments by the number of moves made."""
    tree = sgf.Sgf_game.from_bytes(content, override_encoding="ISO-8859-1")
    with contextlib.suppress(ValueError):  # Many files are UTF-8, and do not say so.
        declared = sgf.Sgf_game.from_bytes(content)
        if not declared.get_root().has_property("CA"):
            content.decode()
            declared = sgf.Sgf_game.from_bytes(content, override_encoding="UTF-8")
        tree = declared
    comments: dict[str, str] = {}
    moves = 0
    for node in tree.get_main_sequence():
        moves += node.has_property("B") or node.has_property("W")
        if text := _text(node, "C"):
            comments[str(moves)] = f"{comments.get(str(moves), '')}\n{text}".strip()
    return tuple(_text(tree.get_root(), name) for name in ("PB", "PW")), comments


def _text(node: Any, name: str) -> str:
    try:
        return node.get(name) if node.has_property(name) else ""
    except (ValueError, LookupError):  # It is not in the encoding that the file declares.
        return node.get_raw(name).decode(errors="replace")
