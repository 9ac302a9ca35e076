"""The latest actions of all games, kept at all times so that whichever fails can be repeated."""

from collections.abc import Mapping

import numpy as np

from playout.games.layout import Continuous, Role, Unchecked
from playout.pools.board import Indices, Sheet, as_run
from playout.pools.compiled import CompiledPool
from playout.pools.pool import Pool
from playout.records.replays.film import Table
from playout.records.replays.tape import tape_of, width_of

MAX_BYTES = 2**26
"""For each role."""
_LONG_RUN = 128


class _Ring:
    """Rows are only appended, since sorting them by game would cost more than some games do."""

    def __init__(self, role: Role, *, has_episodes: bool) -> None:
        is_real, width = isinstance(role.action, Continuous), width_of(role)
        kind = np.dtype("f4" if is_real else "u1" if role.action.mask_width <= 256 else "i4")
        length = MAX_BYTES // (width * kind.itemsize + 4 + 4 * has_episodes)
        self.slots = np.zeros(length, np.uint32)
        self.actions = np.zeros((length, *role.action.shape), kind)
        self.episodes = np.zeros(length * has_episodes, np.int32)
        self.has_lost_rows = False
        self._next = self._end = 0
        # Of this lap and the last: the row, first slot and length of runs of slots not yet written.
        self._runs: tuple[list[tuple[int, int, int]], ...] = ([], [])

    def append(self, slots: Indices, actions: np.ndarray) -> slice:
        """Return the rows that were used."""
        if self._next + len(slots) > len(self.slots):
            self._next, self._end, self._runs = 0, self._next, ([], self._runs[0])
            self.has_lost_rows = True
        rows = slice(self._next, self._next + len(slots))
        if len(slots) >= _LONG_RUN and (run := as_run(slots)):
            self._runs[0].append((self._next, run.start, len(slots)))
        else:
            self.slots[rows] = slots
        self.actions[rows], self._next = actions, rows.stop
        return rows

    def rows_of(self, game: int, num_games: int) -> Indices:
        """Oldest first."""
        for runs, least in zip(self._runs, (0, self._next), strict=True):
            while runs:
                row, first, length = runs.pop()
                lost = max(least - row, 0)
                self.slots[row + lost : row + length] = np.arange(first + lost, first + length)
        rows = np.flatnonzero(self.slots[: max(self._end, self._next)] % num_games == game)
        return np.roll(rows, -np.searchsorted(rows, self._next))


class Journal:
    def __init__(self, pool: Pool) -> None:
        board, has_lives = pool.board, pool.game.facts.populations > 0
        self._rows, self._num_games = board.slots, board.num_games
        self._is_compiled = isinstance(pool, CompiledPool)
        self._by_role = {
            role: _Ring(role, has_episodes=has_lives)
            for role in board.sheets
            if not isinstance(role.action, Unchecked)
        }
        self._by_sheet = {id(board.sheets[role]): ring for role, ring in self._by_role.items()}

    def hear(self, sheet: Sheet, slots: Indices, reply: Mapping[str, np.ndarray]) -> None:
        if (ring := self._by_sheet.get(id(sheet))) is None:
            return
        if len(slots) > len(ring.slots):
            ring.has_lost_rows = True
            return
        rows = ring.append(slots, reply["a"])
        if len(ring.episodes):
            ring.episodes[rows] = self._rows["game_counter"][slots]

    def tape(self, game: int, episode: int, roles: list[Role]) -> Table | None:
        """Return the actions of a compiled game's latest episode, or of all of another game's.

        Args:
            roles: by seat.
        """
        seats, actions = [], []
        for role in dict.fromkeys(roles):
            ring = self._by_role.get(role)
            if ring is None or (ring.has_lost_rows and not self._is_compiled):
                return None
            rows = ring.rows_of(game, self._num_games)
            for seat in (seat for seat, one in enumerate(roles) if one == role):
                slot = seat * self._num_games + game
                own = self._of_episode(ring, rows[ring.slots[rows] == slot], slot, episode)
                padded = np.zeros((len(own), max(map(width_of, roles))))
                padded[:, : width_of(role)] = ring.actions[own].reshape(-1, width_of(role))
                seats.append(np.full(len(own), seat))
                actions.append(padded)
        return tape_of(np.concatenate(seats), np.concatenate(actions))

    def _of_episode(self, ring: _Ring, own: Indices, slot: int, episode: int) -> Indices:
        if not self._is_compiled:
            return own
        if len(ring.episodes):
            return own[ring.episodes[own] == episode]
        row = self._rows[slot]
        replies = row["seq"] + 1 - row["asks"] if row["game_counter"] == episode else 0
        return own[max(len(own) - replies, 0) :]
