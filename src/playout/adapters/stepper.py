"""Step all games of a pool together, for one learning seat. The vector adapters only dress this."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.adapters import seating
from playout.adapters.raster import pixels
from playout.common.errors import PlayoutError
from playout.common.options import Seed, checked
from playout.games.contract import Game
from playout.games.layout import Unchecked
from playout.games.outside.actions import ActionCodec
from playout.games.outside.game import PythonGame
from playout.games.players import AI_NN
from playout.games.registry import AnyGame, make
from playout.games.seats import Ending
from playout.pools.board import Indices, as_run
from playout.pools.compiled import CompiledPool
from playout.pools.pool import PoolOptions, open_pool

POOL_OPTIONS = ("workers", "timeout", "restart_workers", "debug")
_SEED_BITS = 30  # With a game's index added it stays below 2**31, as many environments need.
_MOST_RESENDS = 10_000
_PIECE_BYTES = 2**21


@dataclass
class Outcome:
    """What one step or reset did. All arrays are fresh, and have one row for each game."""

    s: np.ndarray
    """The next decision's observation; for a game that waits to restart, its last one."""
    reward: np.ndarray
    ending: np.ndarray
    infos: list[tuple[int, str, Any]]
    """(game, "info" or "final_info", the dict), for those that are not empty."""
    illegal: np.ndarray | None = None


class Stepper:
    def __init__(
        self, game: AnyGame, num_games: int, *, restart_at_once: bool, **options: Any
    ) -> None:
        own = {name: options.pop(name) for name in POOL_OPTIONS if name in options}
        seed = checked("seed", options.pop("seed", None), Seed | None)
        self._first_seed = secrets.randbits(_SEED_BITS) if seed is None else seed
        self.render_mode = options.pop("render_mode", None)
        self.game: Game = make(game, **options)
        if isinstance(self.game, PythonGame):
            if self.render_mode is not None:
                self.game = make(self.game, render_mode=self.render_mode)
            self.render_mode = self.game.blueprint.render_mode  # type: ignore[attr-defined]
        self.metadata = seating.metadata_of(self.game, self.render_mode)
        seats = seating.learning_seats(self.game)
        if len(seats) != 1 or self.game.facts.populations:
            raise PlayoutError(
                f"A vector environment needs exactly one {AI_NN} seat, for a whole episode; "
                f"{self.game.title} has {len(seats)}. Set players, or use make_pettingzoo."
            )
        ((seat, player),) = seats.items()
        self.role = self.game.role_of(seat, player)
        self.observation_space, self.action_space = seating.spaces_of(self.game, seat, self.role)
        is_described = not isinstance(self.role.action, Unchecked)
        self._codec = ActionCodec(self.action_space) if is_described else None
        settings = PoolOptions(
            num_games=num_games,
            keep_info=True,
            enforces_masks=False,
            restart_at_once=restart_at_once,
            **own,
        )
        self.pool = open_pool(self.game, settings)
        self.games = np.arange(settings.num_games)
        self._slots = slice(seat * num_games, (seat + 1) * num_games)
        sheet, rows = self.pool.board.sheets[self.role], self.pool.board.slots[self._slots]
        self._s, self.final_s = sheet.s[self._slots], sheet.final_s[self._slots]
        self.final_observation = seating.row_reader(self.observation_space, self.final_s)
        self.legal = sheet.legal[self._slots]
        self._asks, self._closes, self._r, self._ending = (
            rows[k] for k in ("asks", "closes", "r", "ending")
        )
        self._restarts_at_once, self._has_started = restart_at_once, False
        self._is_compiled = isinstance(self.pool, CompiledPool)
        # Large observations go in pieces, so that copying one overlaps with playing the next.
        pieces = 1 if self._is_compiled else min(self._s.nbytes // _PIECE_BYTES + 1, 16, num_games)
        self._pieces = np.array_split(self.games, pieces)
        self._is_ready, self._unreceived = False, 0
        self.illegal_actions = 0

    def reset(self, games: Indices, seeds: Sequence[int | None], options: Any) -> Outcome:
        if not self._is_ready and len(games) < len(self.games):
            raise PlayoutError("At first, and after an interruption, all games must be reset.")
        self._settle()
        if not self._has_started:
            seeds = [
                self._first_seed + game if seed is None else seed for game, seed in enumerate(seeds)
            ]
        seeds = [checked("seed", seed, Seed | None) for seed in seeds]
        self._has_started = True
        self.pool.abandon(games)
        self.pool.reseed(games, seeds, options)
        outcome = self._blank()
        outcome.s[:] = self._s
        self._play(outcome, [games])
        return outcome

    def step(self, actions: Any) -> Outcome:
        if not self._is_ready:
            raise PlayoutError(
                "Call reset() before the first step(), and after an interrupted one."
            )
        count = len(self.games)
        flat = np.asarray(actions) if self._codec is None else self._codec.encode(actions, count)
        if flat.shape[:1] != (count,):
            raise PlayoutError(
                f"actions has shape {list(flat.shape)}, but there are {count} games."
            )
        outcome, pieces = self._blank(), self._pieces
        if self._is_compiled:
            flat, illegal = seating.made_playable(self.role, flat, self.legal)
            if illegal is not None:
                outcome.illegal = illegal & self._asks
                self.illegal_actions += int(outcome.illegal.sum())
                if self.game.facts.has_winner:
                    pieces = [self._forfeit(outcome, outcome.illegal)]
        self.pool.put_actions(self.role, self._slots, flat)
        self._play(outcome, pieces)
        return outcome

    def call(self, games: Indices, name: str, call: tuple[tuple, dict] | None) -> list[Any]:
        """Return an attribute of each game; with `call`, what it returns if it is a method."""
        self._settle()
        if name == "render_mode":
            return [self.render_mode] * len(games)
        if name == "action_masks" and self.legal.size:
            return list(self.legal[games])
        if name == "render" and isinstance(self.pool, CompiledPool):
            return [self.render_mode and pixels(self.pool.picture(game)) for game in games]
        if name == "render" and not (self.render_mode or isinstance(self.game, PythonGame)):
            return [None] * len(games)
        return self.pool.call(games, name, call)

    def set_attribute(self, games: Indices, name: str, values: Sequence[Any]) -> None:
        self._settle()
        self.pool.set_attribute(games, name, values)

    def _blank(self) -> Outcome:
        count = len(self.games)
        return Outcome(np.empty_like(self._s), np.zeros(count), np.zeros(count, np.uint8), [])

    def _forfeit(self, outcome: Outcome, lost: np.ndarray) -> Indices:
        """End the `lost` games where they stand. Return the games that play in this step."""
        self.pool.abandon(np.flatnonzero(lost))
        outcome.reward[lost], outcome.ending[lost] = seating.FORFEIT_REWARD, Ending.TERMINAL
        outcome.s[lost] = self.final_s[lost] = self._s[lost]
        return self.games if self._restarts_at_once else np.flatnonzero(~lost)

    def _play(self, outcome: Outcome, pieces: list[Indices]) -> None:
        """Advance until the seat has a decision or an ending in every game."""
        self._is_ready = False  # It stays so if this is interrupted, with some games stepped.
        for _ in range(_MOST_RESENDS):
            pieces = [piece for piece in pieces if len(piece)]
            for piece in pieces:
                self.pool.send(piece)
                self._unreceived += 1
            pieces = [self._take(outcome, self._receive()) for _ in pieces]
            if not any(map(len, pieces)):
                self._is_ready = True
                return
        raise PlayoutError(f"The {AI_NN} seat was not asked to act in {_MOST_RESENDS:,} rounds.")

    def _receive(self) -> Indices:
        games = self.pool.receive()
        self._unreceived -= 1
        return games

    def _settle(self) -> None:
        """Wait for the games of a step that Ctrl-C cut short."""
        while self._unreceived:
            self._receive()

    def _take(self, outcome: Outcome, games: Indices) -> Indices:
        """Note what came back for `games`, and return those that have to play on."""
        here = as_run(games) or games
        closes, asks = self._closes[here], self._asks[here]
        closed = here if np.count_nonzero(closes) == len(games) else games[closes]
        outcome.reward[closed], outcome.ending[closed] = self._r[closed], self._ending[closed]
        outcome.s[here] = self._s[here]
        if self.pool.infos:
            outcome.infos += [(slot - self._slots.start, *rest) for slot, *rest in self.pool.infos]  # type: ignore[misc]
        if np.count_nonzero(asks) == len(games):
            return games[:0]
        waiting = games[~asks]
        if self._restarts_at_once:
            return waiting
        has_ended = outcome.ending[waiting] != 0
        outcome.s[waiting[has_ended]] = self.final_s[waiting[has_ended]]
        return waiting[~has_ended]
