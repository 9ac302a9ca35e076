"""Connect Four on the standard board. Row 0 is the bottom, and seat 0 moves first."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from playout.games.canvas import Canvas
from playout.games.contract import CompiledGame
from playout.games.facts import Rules
from playout.games.layout import Discrete, Observation, Role
from playout.games.players import Players, PlayerSettings
from playout.games.records import record
from playout.games.rule import Record, rule
from playout.games.seats import NOBODY, ask, finish, win
from playout.games.stamps import Picture, Stamp, put
from playout.games.symmetry import Symmetries

ROWS, COLUMNS = 6, 7
WINNING_LINE = 4
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
EMPTY = 0  # A disc is its seat plus 1.
SIDES = {"Red": "#e0523f", "Yellow": "#f5c33b"}
RIM = 0.2
WINNING, LANDING = 3, 4  # Stamps, after those of the discs. Each column has a landing place.

LINES = np.array(
    [
        [(row + up * place, column + right * place) for place in range(WINNING_LINE)]
        for row, column in np.ndindex(ROWS, COLUMNS)
        for up, right in DIRECTIONS
        if row + up * (WINNING_LINE - 1) < ROWS
        and 0 <= column + right * (WINNING_LINE - 1) < COLUMNS
    ]
)

STATE = record(board=("i1", (ROWS, COLUMNS)), heights=("i1", COLUMNS), mover="i1")


@rule
def start(state: Record) -> None:
    ask(state, state.mover)


@rule
def run_length(board: np.ndarray, row: int, column: int, up: int, right: int) -> int:
    """Count the discs like the one at (row, column) that follow it in one direction."""
    disc, length = board[row, column], 0
    row, column = row + up, column + right
    while 0 <= row < ROWS and 0 <= column < COLUMNS and board[row, column] == disc:
        row, column, length = row + up, column + right, length + 1
    return length


@rule
def step(state: Record) -> None:
    column = state.seats[state.mover].action
    row = state.heights[column]
    state.board[row, column] = state.mover + 1
    state.heights[column] += 1
    for up, right in DIRECTIONS:
        ahead = run_length(state.board, row, column, up, right)
        behind = run_length(state.board, row, column, -up, -right)
        if behind + 1 + ahead >= WINNING_LINE:
            win(state, state.mover)
            return
    if state.time == ROWS * COLUMNS:
        finish(state)
    state.mover = 1 - state.mover
    ask(state, state.mover)


@rule
def observe(state: Record, seat: int, out: np.ndarray) -> None:
    """Plane 0 shows the seat's own discs, and plane 1 its opponent's."""
    for row in range(ROWS):
        for column in range(COLUMNS):
            disc = state.board[row, column]
            out[0, row, column] = disc == seat + 1
            out[1, row, column] = disc != seat + 1 and disc != EMPTY


@rule
def observe_threats(state: Record, seat: int, out: np.ndarray) -> None:
    """Add the cells that can be played, and where each side would get four, or three of four."""
    playable, fours, threes = 2, 3, 5
    observe(state, seat, out)
    for column in range(COLUMNS):
        if state.heights[column] < ROWS:
            out[playable, state.heights[column], column] = 1
    for line in LINES:
        own = opposing = np.float32(0)
        for cell in line:
            own, opposing = own + out[0, cell[0], cell[1]], opposing + out[1, cell[0], cell[1]]
        if min(own, opposing) == 0 and own + opposing >= 2:
            plane = (threes if own + opposing == 2 else fours) + int(opposing > 0)
            for cell in line:
                out[plane, cell[0], cell[1]] = state.board[cell[0], cell[1]] == EMPTY


@rule
def legal(state: Record, seat: int, mask: np.ndarray) -> None:
    for column in range(COLUMNS):
        mask[column] = state.heights[column] < ROWS


ROLES = {
    name: Role(Observation((planes, ROWS, COLUMNS), "f4", 0, 1), Discrete(COLUMNS), shows, legal)
    for name, planes, shows in (("discs", 2, observe), ("threats", 7, observe_threats))
}


@dataclass(frozen=True, kw_only=True)
class ConnectFourPlayer(PlayerSettings):
    observation: Literal["game", "discs", "threats"] = "game"
    """This player's planes, where they are not the game's."""


@dataclass(frozen=True, kw_only=True)
class ConnectFour(CompiledGame):
    """Drop discs in turn; four in a line win."""

    players: Players = "type=AI_NN;type=AI_RANDOM"
    """The two players, split by ';'. The first one moves first."""
    observation: Literal["discs", "threats"] = "discs"
    """Two planes of discs; or those and five more, from which a network learns sooner."""

    player_settings = ConnectFourPlayer

    def describe(self) -> Rules:
        return Rules(
            state=STATE,
            start=start,
            step=step,
            role=self._role,
            seats=2,
            takes_turns=True,
            has_winner=True,
        )

    def _role(self, seat: int, settings: ConnectFourPlayer) -> Role:
        return ROLES[self.observation if settings.observation == "game" else settings.observation]

    def symmetries(self) -> Symmetries:
        cells, columns = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS), np.arange(COLUMNS)
        mirrored = np.array([cells.ravel(), cells[:, ::-1].ravel()])
        return Symmetries(mirrored, np.array([columns, columns[::-1]]))

    def describe_picture(self) -> Picture:
        return _picture()


@rule
def sketch(state: Record, config: Record, sheet: Record) -> None:
    for column in range(COLUMNS):
        x, height = RIM + column + 0.5, int(state.heights[column])
        for row in range(ROWS):
            stamp = LANDING + column if row == height else state.board[row, column]
            put(sheet, stamp, x, RIM + ROWS - row - 0.5)
    if state.winner == NOBODY:
        return
    for line in LINES:
        owned = 0
        for cell in line:
            owned += state.board[cell[0], cell[1]] == state.winner + 1
        if owned == WINNING_LINE:
            for cell in line:
                put(sheet, WINNING, RIM + cell[1] + 0.5, RIM + ROWS - cell[0] - 0.5)


@functools.cache
def _picture() -> Picture:
    stamps = [Stamp() for _ in range(LANDING + COLUMNS)]
    for disc, colour in enumerate(SIDES.values(), 1):
        stamps[disc].disc(0, 0, 0.4, colour)
        stamps[disc].ring(0, 0, 0.29, "#00000020", 0.04)
    stamps[WINNING].disc(0, 0, 0.12, "#ffffff")
    frame = Canvas(COLUMNS + 2 * RIM, ROWS + 2 * RIM, "#2b5fc4", sides=SIDES, pace=2)
    for row, column in np.ndindex(ROWS, COLUMNS):
        x, y = RIM + column + 0.5, RIM + ROWS - row - 0.5
        frame.disc(x, y - 0.02, 0.43, "#00000038")
        frame.disc(x, y, 0.4, "#f6f4ee")
    for column in range(COLUMNS):
        stamps[LANDING + column].spot(column, 0, 0, 0.42, (-0.5, -ROWS, 0.5, ROWS))
    return Picture(backdrop=frame, stamps=stamps, sketch=sketch, most_marks=3 * ROWS * COLUMNS)
