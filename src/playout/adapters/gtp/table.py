"""The game on the engine's board. It is immutable, so a refused command cannot have changed it."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from playout.common.errors import PlayoutError
from playout.games.go.board import BLACK, EMPTY, WHITE, opponent_of
from playout.games.go.game import Go
from playout.games.go.notation import LETTERS
from playout.records.goban import Goban, Position
from playout.records.saving import result_of
from playout.records.sgf import Event, GameRecord, Unreadable, read_games
from playout.records.sources import read_file

_MARKS = {EMPTY: ".", BLACK: "X", WHITE: "O"}


@dataclass(frozen=True)
class Table:
    game: Go
    events: tuple[Event, ...] = ()
    to_move: int = BLACK
    resigned: int = EMPTY
    """The colour that has given up."""

    def changed(self, **changes: Any) -> Self:
        changes.setdefault("resigned", EMPTY)
        return dataclasses.replace(self, **changes)

    @functools.cached_property
    def position(self) -> Position:
        return _goban(self.game).position(list(self.events), self.to_move)

    def after(self, colour: int, action: int) -> Self:
        table = self.changed(
            events=(*self.events, Event(action, colour)), to_move=opponent_of(colour)
        )
        if table.position.flaw:
            raise PlayoutError(f"illegal move: {table.position.flaw}")
        return table

    def undone(self) -> Self:
        if not self.events or not self.events[-1].is_move:
            raise PlayoutError("cannot undo")
        return self.changed(events=self.events[:-1], to_move=self.events[-1].colour)

    def with_handicap(self, actions: list[int]) -> Self:
        if self.position.stones.any():
            raise PlayoutError("board not empty")
        return self.changed(
            events=tuple(Event(one, BLACK, False) for one in actions), to_move=WHITE
        )

    def loaded(self, record: GameRecord, before_move: int | None) -> Self:
        """Return the position of a record before a move's number, or at its end."""
        events, to_move = record.events, record.to_move
        moves = [place for place, event in enumerate(events) if event.is_move]
        if before_move is not None and before_move <= len(moves):
            stop = moves[max(before_move - 1, 0)]
            events, to_move = events[:stop], events[stop].colour
        komi = self.game.komi if record.komi is None else record.komi
        game = dataclasses.replace(self.game, size=record.size, komi=komi)
        table = self.changed(game=game, events=tuple(events), to_move=to_move)
        if table.position.flaw:
            move = table.position.states[0]["move_count"] + 1
            raise PlayoutError(f"cannot load file: move {move}: {table.position.flaw}")
        return table

    def as_record(self) -> GameRecord:
        result = result_of(self.position.lead) if self.position.states[0]["passes"] >= 2 else ""
        result = {BLACK: "W+R", WHITE: "B+R"}.get(self.resigned, result)
        return GameRecord(self.game.size, list(self.events), self.to_move, self.game.komi, result)

    def diagram(self, cells: list[list[str]] | None = None) -> str:
        """Return [column][row] texts, by default the stones, with row 1 at the bottom."""
        cells = cells or [[_MARKS[one] for one in column] for column in self.position.stones]
        size, width = len(cells), max(len(text) for column in cells for text in column)
        letters = "   " + " ".join(letter.rjust(width) for letter in LETTERS[:size])
        rows = [
            f"{row + 1:>2} {' '.join(column[row].rjust(width) for column in cells)} {row + 1}"
            for row in reversed(range(size))
        ]
        return "\n".join(["", letters, *rows, letters])


def read_record(path: Path) -> GameRecord:
    content = read_file(path)
    record = Unreadable(0, content) if isinstance(content, str) else next(read_games(content))
    if isinstance(record, Unreadable):
        raise PlayoutError(f"cannot load file: move {record.move}: {record.reason}")
    return record


@functools.lru_cache(maxsize=4)
def _goban(game: Go) -> Goban:
    return Goban(game)
