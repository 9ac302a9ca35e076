"""One Python game in a worker: its environment, its seats, and the loop around them."""

import copy
import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.outside.drivers import Driver, open_driver
from playout.games.outside.spaces import dtype_of
from playout.pools.board import LOG_ROUNDS, STEPS_PER_ADVANCE
from playout.pools.python.seat import Life, Seat
from playout.pools.seeds import derived_seed

if TYPE_CHECKING:
    from playout.pools.python.host import Host

DERIVED = -1
"""In place of a seed: take one from the pool's seed and the game's stream."""


class Table:
    def __init__(self, host: "Host", game: int) -> None:
        self.host, self.game = host, game
        ids = host.plan.options.game_ids
        self._id = game if ids is None else ids[game]
        self._budget = range(1 if host.plan.options.is_shadow else STEPS_PER_ADVANCE)
        self.seats = [Seat(self, index, codec) for index, codec in enumerate(host.codecs)]
        self.driver = self._open(host.plan.keywords)
        self.next_keywords: Mapping[str, Any] | None = None
        self.next_seed: int | None = DERIVED
        self.next_options: dict[str, Any] | None = None
        self.time = 0
        self.is_lost = bool(host.shared.running[game])  # With a worker that died.
        self.is_running = self.is_asking = False
        self.players: list[int] = []
        self.key = (0, 0, 0)
        self._logged, self._digest = int(host.shared.logged[game]), 0
        self._undecided: list[Life] = []
        self._lives = [0] * len(self.seats)
        self._log_room = (LOG_ROUNDS - 1) * len(self.seats)
        self._restarts_at_once = host.plan.options.restart_at_once
        self._is_match = len(self.seats) > 1

    @property
    def episodes(self) -> int:
        return self.host.shared.episodes.item(self.game)

    def advance(self) -> int:
        """Play until a seat needs an outside decision. Return the steps played."""
        if self._logged:
            self._logged = self.host.shared.logged[self.game] = 0
        self.is_asking, steps = False, 0
        for _ in self._budget:
            if self.is_running:
                self.time += 1
                steps += 1
                is_over = self._step_match() if self._is_match else self.driver.step()
            elif self.is_lost:
                self.cut_short()
                is_over = True
            elif self.episodes < self.host.shared.max_episodes[self.game]:
                is_over = self._start()
            else:
                break
            if is_over:
                self._end_episode()
                if not self._restarts_at_once:
                    break
            if self.is_asking or self._logged > self._log_room:
                break
        for seat in self.seats:
            seat.publish()
        return steps

    def abandon(self) -> None:
        was_running = self.is_running or self.is_lost
        self.cut_short()
        if was_running:
            self._end_episode()
        for seat in self.seats:
            seat.publish()

    def cut_short(self) -> None:
        for seat in self.seats:
            seat.cut_short(is_lost=self.is_lost)
        self.is_lost, self._undecided = False, []

    def new_entity(self, seat: int) -> int:
        """An agent that comes back under its old name begins a life of its own."""
        self._lives[seat] += 1
        return (self._lives[seat] - 1) * len(self.seats) + seat

    def log(self, life: Life) -> None:
        """With two seats the higher score wins, so their last lives wait for the episode's end."""
        if len(self.seats) == 2:
            self._undecided.append(life)
            earlier = next(one for one in self._undecided if one.seat == life.seat)
            if earlier is life:
                return
            self._undecided.remove(life := earlier)
        self._record(life)

    def _record(self, life: Life) -> None:
        shared = self.host.shared
        if self._logged == shared.log.shape[1]:
            raise PlayoutError("An agent ended more than once in one step.")
        shared.log[self.game, self._logged] = (*life, 0, hash((self.key, self._digest)) % 2**64)
        self._logged = shared.logged[self.game] = self._logged + 1

    def mail(self) -> dict[str, Any]:
        mail = self.host.shared.opened_mail()
        if mail is None:
            return {}
        return {key: mail[key][self.game].copy() for key in mail.dtype.names or ()}

    def _step_match(self) -> bool:
        """Games with seats swapped share their seed, so their actions must tell them apart."""
        due = [seat for seat in self.seats if seat.is_due]
        is_over = self.driver.step()
        for seat in due:
            self._digest = zlib.crc32(seat.action_bytes(), self._digest)
        return is_over

    def _start(self) -> bool:
        shared, game = self.host.shared, self.game
        self.key = (shared.seeds.item(game), shared.streams.item(game), self.episodes)
        if self.next_keywords is not None:
            self.driver.close()
            self.driver, self.next_keywords = self._open(self.next_keywords), None
            self.next_seed = DERIVED if self.next_seed is None else self.next_seed
        seed = self.next_seed
        # Seeding is slow, so it is done once; but a match needs paired starts in every episode.
        if seed == DERIVED or (seed is None and self._is_match):
            seed = derived_seed(*self.key)
        options, self.next_seed, self.next_options = self.next_options, None, None
        self.players, self._lives = shared.lineups[game].tolist(), [0] * len(self.seats)
        self.time = self._digest = 0
        self.is_running = shared.running[game] = True
        return self.driver.start(seed, options)

    def _end_episode(self) -> None:
        for seat in self.seats:
            if seat.is_living:
                raise PlayoutError(
                    "The episode is over, but an agent was never told that it ended."
                )
        if self._undecided:
            scores = {0: 0.0, 1: 0.0} | {life.seat: life.score for life in self._undecided}
            for life in self._undecided:
                self._record(life._replace(outcome=np.sign(life.score - scores[1 - life.seat])))
            self._undecided = []
        self.host.shared.episodes[self.game] += 1
        self.is_running = self.host.shared.running[self.game] = False

    def _open(self, keywords: Mapping[str, Any]) -> Driver:
        plan = self.host.plan
        source = plan.sources[self._id % len(plan.sources)]
        driver = open_driver(source, copy.deepcopy(keywords), game=self._id, seed=plan.options.seed)
        self.host.claim(driver.env)
        found = [(dtype_of(seat.observation), seat.action) for seat in driver.seat_spaces()]
        if found != [(dtype_of(seat.observation), seat.action) for seat in plan.seats]:
            raise PlayoutError(
                f"Its spaces are {driver.seat_spaces()}, but game 0 has {plan.seats}."
            )
        driver.seats = self.seats
        return driver
