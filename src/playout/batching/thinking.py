"""Agents take their turns. One that needs a network pauses while a group values its leaves."""

import contextlib
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field

import numpy as np

from playout.batching import keys
from playout.batching.replies import writer_for
from playout.batching.routes import Route, takes
from playout.games.players import Player, Service
from playout.pools.agents import Agent, Query, Reply, Thinking, Turn, create_agent, is_agent
from playout.pools.board import Indices
from playout.pools.pool import Pool


@dataclass(eq=False)
class Leaves:
    """One batch of positions that a search wants valued, projected or stepped."""

    route: Route
    arrays: dict[str, np.ndarray]
    reply: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.arrays["id"])


Thoughts = Generator[list[Leaves], None, None]
"""Goes on once the batches that it yields have their replies."""


class Agents:
    def __init__(self, pool: Pool, routes: Mapping[str, Route]) -> None:
        self._pool = pool
        self._servers = [route for route in routes.values() if route.group.service]
        self.by_number: dict[int, Agent] = {}

    def seat_newcomers(self) -> None:
        for number, player in enumerate(self._pool.players):
            if is_agent(self._pool.game, player) and number not in self.by_number:
                self.by_number[number] = create_agent(self._pool.game, player)

    def close(self) -> None:
        for agent in self.by_number.values():
            if hasattr(agent, "close"):
                agent.close()

    def act(self, asked: Indices) -> Thoughts:
        """Answer those of the slots `asked` that are an agent's and have no answer yet."""
        pool, board = self._pool, self._pool.board
        for number, agent in list(self.by_number.items()):
            player = pool.players[number]
            due = asked[(board.slots["player"][asked] == number) & ~board.slots["answered"][asked]]
            seats, games = np.divmod(due, board.num_games)
            roles = {seat: pool.game.role_of(seat, player) for seat in np.unique(seats).tolist()}
            for role in dict.fromkeys(roles.values()):
                here = np.isin(seats, [seat for seat in roles if roles[seat] == role])
                slots, sheet, first = due[here], board.sheets[role], board.slots[due[here][0]]
                moment = [first[name] for name in ("game_counter", "entity", "seq")]
                rng = np.random.default_rng([pool.options.seed, slots[0], *moment])
                s = keys.unpack(sheet.s[slots], np.asarray)
                reply = agent.act(Turn(games[here], seats[here], s, sheet.legal[slots], rng, pool))
                if isinstance(reply, Generator):
                    reply = yield from self._consult(reply, player)
                declared = ["a", *(reply if isinstance(reply, Mapping) else ())]
                writer_for(pool, role, f"the player '{player}'").write(reply, declared, slots)
                if "resign" in reply and (resigns := sheet.replies["resign"][slots] != 0).any():
                    pool.resign(games[here][resigns], seats[here][resigns])

    def _consult(self, thinking: Thinking, player: Player) -> Generator[list[Leaves], None, Reply]:
        routes = {one.group.service: one for one in self._servers if takes(one.group, player)}
        with contextlib.closing(thinking):
            try:
                query = next(thinking)
                while True:
                    yield (batches := self._batches(routes[query.service], query))
                    joined = {
                        key: np.concatenate([batch.reply[key] for batch in batches])
                        for key in batches[0].reply
                    }
                    query = thinking.send(joined)
            except StopIteration as stop:
                return stop.value

    def _batches(self, route: Route, query: Query) -> list[Leaves]:
        arrays, size, board = query.arrays, route.group.batchsize, self._pool.board
        if query.service is Service.PROJECT:  # These are real decisions, so the board has them.
            slots, sheet = arrays["seat"] * board.num_games + arrays["id"], board.sheets[route.role]
            arrays = arrays | {
                key: keys.read(board, sheet, key, slots) for key in route.group.input
            }
        return [
            Leaves(route, {key: one[at : at + size] for key, one in arrays.items()})
            for at in range(0, len(arrays["id"]), size)
        ]
