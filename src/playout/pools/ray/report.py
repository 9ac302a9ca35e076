"""What an advance left on a worker's board, and how it gets onto the caller's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.games.records import as_bytes
from playout.pools.board import Board, Indices
from playout.pools.pool import Pool
from playout.pools.ray.history import Stacks


@dataclass
class Report:
    rows: np.ndarray
    """The SLOT records of the games, seat by seat."""
    parts: list[tuple[int, str, Indices, Any]]
    """A sheet, the name of one of its arrays, places among the rows, and the values there."""

    @classmethod
    def of(cls, pool: Pool, games: Indices, sent: dict[int, np.ndarray] | None = None) -> "Report":
        """`sent` holds, by sheet, the stacks of frames that the caller has. It is kept current."""
        slots = pool.board.slots_of(games)
        rows, parts = pool.board.slots[slots], []
        ended = np.flatnonzero(rows["closes"] & (rows["ending"] != 0) & pool.options.keep_final)
        for number, sheet in enumerate(pool.board.sheets.values()):
            asking = _asking(pool, number, rows, slots)
            s: Any = as_bytes(sheet.s)[slots[asking]]
            if sent is not None and number in sent:
                s, sent[number][slots[asking]] = Stacks.of(s, sent[number][slots[asking]]), s
            parts += [
                (number, "s", asking, s),
                (number, "legal", asking, sheet.legal[slots[asking]]),
            ]
            if len(ended):
                parts.append((number, "final_s", ended, as_bytes(sheet.final_s)[slots[ended]]))
            for key, values in sheet.extras.items():
                parts.append((number, f".{key}", np.arange(len(slots)), as_bytes(values)[slots]))
        return cls(as_bytes(rows), parts)

    def write(self, board: Board, games: Indices) -> None:
        slots, sheets = board.slots_of(games), list(board.sheets.values())
        as_bytes(board.slots)[slots] = self.rows
        for number, name, places, values in self.parts:
            sheet, where = sheets[number], slots[places]
            target = as_bytes(
                sheet.extras[name[1:]] if name.startswith(".") else getattr(sheet, name)
            )
            target[where] = values.after(target[where]) if isinstance(values, Stacks) else values


def _asking(pool: Pool, sheet: int, rows: np.ndarray, slots: Indices) -> Indices:
    """Return the places of the rows that ask for a decision in the role of this sheet."""
    asking = np.flatnonzero(rows["asks"])
    if len(pool.roles) == 1:
        return asking
    pairs = rows["player"][asking].astype(np.int64) * pool.seats + slots[asking] // pool.num_games
    distinct, places = np.unique(pairs, return_inverse=True)
    roles = [
        pool.game.role_of(n % pool.seats, pool.players[n // pool.seats]) for n in distinct.tolist()
    ]
    return asking[np.array([role == pool.roles[sheet] for role in roles], np.bool_)[places]]
