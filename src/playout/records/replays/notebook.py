"""What is noted of the games that are being kept: each reply, with its policy and its value."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from playout.games.layout import Discrete, Role
from playout.games.records import as_bytes, record
from playout.games.seats import NOBODY
from playout.pools.board import Board, Indices, Sheet
from playout.records.replays.film import Table
from playout.records.replays.replay import WHOLE_SHARE
from playout.records.replays.tape import width_of

MAX_DECISIONS = 4_000_000
"""In one replay."""
MAX_IMAGES, MAX_VIEW_BYTES = 10_000, 2**24
"""A longer game gets its frames further apart."""
MAX_HISTORY_BYTES = 2**26
_REPLY_KEYS = ("a", "pi", "V", "search_policy", "visits", "resign")
_ROWS_AT_ONCE = 4096
_ALL_OPTIONS, _LIKELIEST = 18, 10  # Of a wider policy than the first, only the second are kept.


@dataclass
class Notes:
    """One episode's."""

    rows: bytearray = field(default_factory=bytearray)
    lives: list[np.ndarray] = field(default_factory=list)
    resigned: int = NOBODY
    is_too_long: bool = False
    seen: int = 0
    views: list[tuple[int, bytes]] = field(default_factory=list)
    """In a game that is not compiled: the number of a row, and its observation, compressed."""
    views_met: int = 0
    view_stride: int = 1
    view_bytes: int = 0


class Notebook:
    def __init__(
        self,
        board: Board,
        watched: int,
        is_wanted: Callable[[int, int], bool],
        *,
        keeps_views: bool,
        has_searches: bool,
    ) -> None:
        """Note the first `watched` games, in each episode for which `is_wanted(game, episode)`."""
        self._board, self._is_wanted, self._keeps_views = board, is_wanted, keeps_views
        self._is_watched = np.tile(np.arange(board.num_games) < watched, board.seats)
        self._entities, self._episodes = board.slots["entity"], board.slots["game_counter"]
        self._sheets = {id(sheet): (role, sheet) for role, sheet in board.sheets.items()}
        self._heard: dict[tuple[Any, ...], list[Table]] = defaultdict(list)  # By sheet and keys.
        self._unsorted = 0
        options = max(role.action.mask_width for role in board.sheets)
        kept = options if options <= _ALL_OPTIONS else _LIKELIEST
        self.dtype = record(
            entity="i8",
            action=("f8", (max(map(width_of, board.sheets)),)),
            value="f4",
            options=("i4", (kept,)),
            visits=("i4", (kept * has_searches,)),
            shares=("u2", (kept,)),
            seat="i2",
        )
        self.episodes: dict[tuple[int, int], Notes] = defaultdict(Notes)
        """By game and episode."""
        self.histories: dict[int, bytearray] = defaultdict(bytearray)
        """With `keeps_views`: by game, the seat and action of every row of every episode."""

    def hear(self, sheet: Sheet, slots: Indices, reply: Mapping[str, np.ndarray]) -> None:
        """Copy the watched rows, which are sorted out later and many at a time."""
        places = self._is_watched[slots].nonzero()[0]
        if not len(places):
            return
        slots = slots[places]
        heard = {key: reply[key][places] for key in _REPLY_KEYS if key in reply}
        heard |= {"slot": slots, "entity": self._entities[slots], "episode": self._episodes[slots]}
        self._heard[id(sheet), *heard].append(heard)
        self._unsorted += len(slots)
        if self._keeps_views or self._unsorted > _ROWS_AT_ONCE:  # Observations do not last.
            self.catch_up()

    def catch_up(self) -> None:
        """Bring `episodes` and `histories` up to date."""
        for (sheet, *keys), parts in self._heard.items():
            self._sort_out(
                sheet, {key: np.concatenate([one[key] for one in parts]) for key in keys}
            )
        self._heard.clear()
        self._unsorted = 0

    def _sort_out(self, sheet_id: int, heard: Table) -> None:
        role, sheet = self._sheets[sheet_id]
        seats, games = np.divmod(heard["slot"], self._board.num_games)
        rows = self._rows(role, heard)
        rows["seat"], rows["entity"] = seats, heard["entity"]
        order = np.lexsort((heard["episode"], games))
        is_first = np.diff(games[order]) | np.diff(heard["episode"][order])
        for own in np.split(order, np.flatnonzero(is_first) + 1):
            game, episode = int(games[own[0]]), int(heard["episode"][own[0]])
            if self._keeps_views and len(self.histories[game]) <= MAX_HISTORY_BYTES:
                self.histories[game] += np.column_stack([seats[own], rows["action"][own]]).tobytes()
            if not self._is_wanted(game, episode):
                continue
            notes = self.episodes[game, episode]
            notes.is_too_long |= len(notes.rows) > MAX_DECISIONS * rows.itemsize
            if notes.is_too_long:
                notes.rows, notes.views = bytearray(), []
                continue
            if self._keeps_views:
                self._note_views(notes, role, sheet, heard["slot"][own])
            notes.rows += as_bytes(rows)[own].tobytes()
            if "resign" in heard and (resigning := own[heard["resign"][own] != 0]).size:
                notes.resigned = int(seats[resigning[-1]])

    def _rows(self, role: Role, heard: Table) -> np.ndarray:
        rows = np.zeros(len(heard["a"]), self.dtype)
        actions = heard["a"].reshape(len(rows), -1)[:, : rows["action"].shape[1]]
        rows["action"][:, : actions.shape[1]] = actions
        rows["value"] = heard.get("V", np.nan)
        policy, width = heard.get("search_policy", heard.get("pi")), role.action.mask_width
        if policy is None or policy.shape[1:] != (width,) or not width:
            return rows
        kept = min(rows["options"].shape[1], width)
        options: np.ndarray = np.arange(kept)[None]
        if kept < width:
            assert isinstance(role.action, Discrete)
            ranks, starts = policy.astype(np.float64), role.action.bounds[:-1]
            played = actions[:, : len(starts)].astype(np.int64) + starts
            np.put_along_axis(ranks, played, np.inf, 1)  # However unlikely it was.
            options = np.argpartition(ranks, -kept, axis=1)[:, -kept:]
            policy = np.take_along_axis(policy, options, 1)
        rows["options"][:, :kept] = options
        rows["shares"][:, :kept] = np.rint(policy.clip(0, 1) * WHOLE_SHARE)
        if "search_policy" in heard and "visits" in heard and rows["visits"].size:
            rows["visits"][:, :kept] = np.take_along_axis(heard["visits"], options, 1)
        return rows

    def _note_views(self, notes: Notes, role: Role, sheet: Sheet, slots: Indices) -> None:
        notes.seen += sum(checksum(sheet, slot) for slot in slots)
        if sheet is not next(iter(self._board.sheets.values())):
            return
        if notes.views_met % notes.view_stride == 0:
            view = sheet.s[slots[0], -1] if role.observation.is_history else sheet.s[slots[0]]
            number = len(notes.rows) // self.dtype.itemsize
            notes.views.append((number, zlib.compress(view.tobytes(), 1)))
            notes.view_bytes += len(notes.views[-1][1])
        notes.views_met += 1
        if len(notes.views) > MAX_IMAGES or (notes.view_bytes > MAX_VIEW_BYTES and notes.views[1:]):
            notes.views, notes.view_stride = notes.views[::2], 2 * notes.view_stride
            notes.view_bytes = sum(len(packed) for _, packed in notes.views)


def checksum(sheet: Sheet, slot: int) -> int:
    return zlib.crc32(sheet.s[slot : slot + 1].tobytes())
