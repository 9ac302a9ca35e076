"""The cycle of the games: out to the pool, back, answered, and out again.

Games travel in rounds. While one round is being answered, the others simulate. The sequence of
rounds, and so of batches, depends on the games alone and never on timing.
"""

import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from playout.batching import keys
from playout.batching.alarms import Alarms
from playout.batching.asking import asking
from playout.batching.collector import Collector
from playout.batching.routes import Route
from playout.batching.stats import Stats
from playout.batching.thinking import Agents, Leaves, Thoughts
from playout.common.errors import GameError, PlayoutError
from playout.common.prefixes import under, within
from playout.pools.board import Indices
from playout.pools.pool import NO_LIMIT, Pool
from playout.records.replays.keeper import Keeper


@dataclass(eq=False)
class Round:
    """Games that came back together, and that leave together once all their seats are answered."""

    games: Indices
    asking: Indices
    requests: deque["Request"] = field(default_factory=deque)  # Not handed out yet.
    handed_out: list["Request"] = field(default_factory=list)


@dataclass(eq=False)
class Request:
    """The slots of one batch of a replying group."""

    route: Route
    slots: Indices
    round: Round
    wanted: np.ndarray | None = None
    """False for the slots whose game was reset or restored while the batch was out."""


class Schedule:
    alarms: Alarms | None = None
    """Where checks wait for `catch_up`, if they do."""

    def __init__(self, pool: Pool, routes: Mapping[str, Route], cohorts: int, stats: Stats) -> None:
        self.pool, self._board, self._stats = pool, pool.board, stats
        self._actors = [route for route in routes.values() if route.group.acts]
        self.collectors = [self._collector(one) for one in routes.values() if not one.group.reply]
        self.listeners: list[Callable[[np.ndarray], None]] = []
        self.return_listeners: list[Callable[[Indices], None]] = []
        self.keeper = Keeper(pool)
        self._unstarted = np.array_split(np.arange(pool.num_games), cohorts)
        self._games_in_pool = 0
        self._returned: deque[tuple[Indices, np.ndarray | None]] = deque()  # Not looked at yet.
        self._rounds: list[Round] = []
        self.agents = Agents(pool, routes)
        # Agents think about one round at a time, as each has one set of trees.
        self._thinking: tuple[Round, Thoughts] | None = None
        self._leaves: deque[Leaves] = deque()  # Not handed out yet.
        self._leaves_out: list[Leaves] = []
        self.players_changed()

    @property
    def has_started(self) -> bool:
        return not self._unstarted

    @property
    def has_agents(self) -> bool:
        return bool(self.agents.by_number)

    def players_changed(self) -> None:
        game, players = self.pool.game, self.pool.players
        self.agents.seat_newcomers()
        outsiders = np.array([not game.is_script(player) for player in players])
        routes = [*self._actors, *(collector.route for collector in self.collectors)]
        # Routes that take every row there can be, and so need not look at any.
        self._unfiltered = {
            route.name
            for route in routes
            if route.group.population is None and route.players()[outsiders].all()
        }
        self._has_limit = bool((self.pool.max_episodes != NO_LIMIT).any())
        for collector in self.collectors:
            collector.count_streams()

    def catch_up(self) -> None:
        """Announce the episodes and raise the errors that have been put off. Here none are."""

    def refuse_late_seating(self) -> None:
        """Raise if games can no longer be reseated. Here they always can."""

    def read(self, route: Route, key: str, slots: Indices, *, may_share: bool = False) -> Any:
        sheet = self._board.sheets[route.role]
        return keys.read(self._board, sheet, key, slots, may_share=may_share)

    def next_request(self) -> Request | Leaves | None:
        if self._leaves:
            self._leaves_out.append(self._leaves.popleft())
            return self._leaves_out[-1]
        for current in self._rounds:
            if current.requests:
                current.handed_out.append(current.requests.popleft())
                return current.handed_out[-1]
        return None

    def answered(self, request: Request | Leaves) -> None:
        if isinstance(request, Request):
            request.round.handed_out.remove(request)
            self._send_if_answered(request.round)
        elif request in self._leaves_out and self._thinking is not None:
            self._leaves_out.remove(request)
            self._send_if_answered(self._thinking[0])

    def advance(self) -> bool:
        """Take in the next round. Return False if no game is on its way."""
        self._start()
        for current in list(self._rounds):
            self._send_if_answered(current)
        if self._leaves:
            return True
        if not self._returned and self._games_in_pool:
            self._receive()
        if not self._returned:
            return False
        self._take_in(*self._returned.popleft())
        return True

    def bring_to_rest(self, *, start: bool = True) -> None:
        """Wait until no game is simulating. The sequence of batches stays as it would have been."""
        if start:
            self._start()
        while self._games_in_pool:
            self._receive()

    def close(self) -> None:
        self._stop_thinking()
        self.agents.close()
        self.keeper.close()

    def take_in_all(self) -> None:
        self.bring_to_rest()
        while self._returned:
            self._take_in(*self._returned.popleft())

    def replace(self, games: Indices, change: Callable[[], None]) -> None:
        """Cut short the episodes of `games`, and let `change` put others in their place."""
        self.take_in_all()
        if len(games) == 0:
            return
        self._stop_thinking()
        slots = self._board.slots_of(np.sort(games))
        self.keeper.interrupted(games)
        self.pool.abandon(games)
        self._close_rows(slots)
        change()
        self._rounds_include(games)
        for current in self._rounds:
            for request in current.handed_out:
                keep = ~np.isin(request.slots, slots)
                request.wanted = keep if request.wanted is None else request.wanted & keep
            self._plan(current)

    def restart(self, games: Indices) -> None:
        """Start new episodes in abandoned games, outside the sequence of rounds."""
        self.pool.send(games)
        self._games_in_pool += len(games)
        self.bring_to_rest()
        while self._returned:
            self._announce(self._returned.popleft()[1])

    def state(self) -> dict[str, np.ndarray]:
        if self._leaves_out or any(current.handed_out for current in self._rounds):
            raise PlayoutError("A context's state cannot be saved while a batch awaits its reply.")
        self.bring_to_rest()
        self.catch_up()
        state = {f"rounds.{place}": current.games for place, current in enumerate(self._rounds)}
        for place, (games, episodes) in enumerate(self._returned):
            state[f"returned.{place}"] = games
            if episodes is not None:
                state[f"episodes.{place}"] = episodes
        for number, sheet in enumerate(self._board.sheets.values()):
            state[f"final_s.{number}"] = sheet.final_s[self._just_ended()]
        for collector in self.collectors:
            state |= under(f"groups.{collector.route.name}.", collector.state())
        return state

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        """Continue from `state`. The pool holds its games already, and none has been started."""
        self._unstarted = []
        self.players_changed()
        for number, sheet in enumerate(self._board.sheets.values()):
            sheet.final_s[self._just_ended()] = state[f"final_s.{number}"]
        for collector in self.collectors:
            collector.load_state(within(f"groups.{collector.route.name}.", state))
        for place in range(len(within("returned.", state))):
            self._returned.append((state[f"returned.{place}"], state.get(f"episodes.{place}")))
        for place in range(len(within("rounds.", state))):
            self._add_round(state[f"rounds.{place}"])

    def _collector(self, route: Route) -> Collector:
        return Collector(route)

    def _just_ended(self) -> np.ndarray:
        """Flag the slots whose `final_s` counts. No snapshot has it: their games have moved on."""
        return self._board.slots["closes"] & (self._board.slots["ending"] != 0)

    def _start(self) -> None:
        while self._unstarted:
            self._send(self._unstarted.pop(0))

    def _send(self, games: Indices) -> None:
        if self._has_limit:
            games = games[self.pool.finished_episodes()[games] < self.pool.max_episodes[games]]
        if len(games):
            began = time.perf_counter()
            self.pool.send(games)
            self._games_in_pool += len(games)
            self._stats.waiting_seconds += time.perf_counter() - began

    def _receive(self) -> None:
        began = time.perf_counter()
        try:
            games = self.pool.receive()
        except GameError as error:
            self.keeper.explain(error)
            raise
        self._stats.waiting_seconds += time.perf_counter() - began
        self._games_in_pool -= len(games)
        self._returned.append((games, self.pool.episodes(games) if self.listeners else None))
        for listener in self.return_listeners:
            listener(games)

    def _take_in(self, games: Indices, episodes: np.ndarray | None) -> None:
        if self.collectors:
            self._close_rows(self._board.slots_of(games))
        self._add_round(games)
        self._announce(episodes)

    def _announce(self, episodes: np.ndarray | None) -> None:
        if episodes is not None and len(episodes):
            for listener in self.listeners:
                listener(episodes)

    def _close_rows(self, slots: Indices) -> None:
        closing = slots[self._board.slots["closes"][slots]]
        for collector in self.collectors:
            collector.close(closing)

    def _add_round(self, games: Indices) -> None:
        self._rounds.append(Round(games, games[:0]))
        self._plan(self._rounds[-1])

    def _rounds_include(self, games: Indices) -> None:
        """A game that had stopped at its episode limit is in no round, but may be restored."""
        stopped = np.setdiff1d(games, np.concatenate([games[:0], *(r.games for r in self._rounds)]))
        if len(stopped):
            self._rounds.append(Round(stopped, stopped[:0]))

    def _plan(self, current: Round) -> None:
        """Work out the batches that the round still needs."""
        current.asking, due = asking(self._board, current.games)
        for request in current.handed_out:
            out = request.slots if request.wanted is None else request.slots[request.wanted]
            due = np.setdiff1d(due, out)
        current.requests.clear()
        for route in self._actors:
            slots, size = self._select(route, due), route.group.batchsize
            for first in range(0, len(slots), size):
                current.requests.append(Request(route, slots[first : first + size], current))

    def _send_if_answered(self, current: Round) -> None:
        if current.requests or current.handed_out:
            return
        if self.has_agents and not self._agents_have_acted(current):
            return
        for collector in self.collectors:
            slots = self._select(collector.route, current.asking)
            if len(slots):
                collector.open(slots)
        self._rounds.remove(current)
        self._stats.decisions += len(current.asking)
        self._send(current.games)

    def _agents_have_acted(self, current: Round) -> bool:
        self._thinking = self._thinking or (current, self.agents.act(current.asking))
        if self._thinking[0] is not current or self._leaves or self._leaves_out:
            return False
        try:
            self._leaves.extend(next(self._thinking[1], ()))
        finally:
            if not self._leaves:
                self._stop_thinking()
        return self._thinking is None

    def _stop_thinking(self) -> None:
        """Searches that were under way begin again later, and their late replies are ignored."""
        if self._thinking is not None:
            self._thinking[1].close()
        self._thinking, self._leaves, self._leaves_out = None, deque(), []

    def _select(self, route: Route, slots: Indices) -> Indices:
        return slots if route.name in self._unfiltered else route.select(slots)
