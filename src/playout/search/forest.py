"""Many trees, searched side by side on threads."""

import functools
import threading
import time
from collections.abc import Generator, Mapping
from dataclasses import dataclass

import numpy as np

from playout.common.errors import PlayoutError
from playout.compiler.build import Mode, build
from playout.games.contract import CompiledGame
from playout.games.players import Player, Service
from playout.games.records import as_bytes, filled
from playout.pools.agents import Query
from playout.pools.board import Indices
from playout.pools.compiled import FAULTS, with_bytes
from playout.pools.kernel import Fault, script_numbers
from playout.pools.threads import Crew
from playout.search import simulation
from playout.search.actions import JointActions
from playout.search.options import SearchOptions, options_of
from playout.search.simulation import CONTROLS, ERRAND, TRACE, Job, Tables, Workspace
from playout.search.tree import EDGE, HEAD, SETTINGS, Selection, node_of
from playout.search.verdict import Pick, verdict_of

MAX_BYTES = 16 * 2**30
_USUAL_BYTES = 2**29  # For the trees that are searched together.
_TIMED_BYTES = 2**31  # For the trees of a search that only time limits.
_ROOM_IN_KEPT_TREES = 4  # Searches.
_TREES_FOR_EACH_THREAD = 32  # With playouts, more gain nothing.
_SECONDS_IN_KERNEL = 0.02  # Between looks at the clock and at Ctrl-C.
_MOST_TRACED = 100_000


@dataclass(frozen=True)
class Positions:
    """B positions to search."""

    games: Indices
    seats: Indices
    states: np.ndarray
    configs: np.ndarray
    seeds: np.ndarray
    """Each search draws from its own stream, so that none depends on those beside it."""


Searching = Generator[Query, Mapping[str, np.ndarray], np.ndarray]
"""Yields leaves (`s`, `legal`, `id`, `seat`), is sent `pi` and `V`, and returns the verdicts."""


class Forest:
    def __init__(
        self,
        game: CompiledGame,
        player: Player,
        seat: int,
        *,
        trees: int = 1,
        workers: int = 0,
        mode: Mode = "fast",
        node_extra: int = 0,
    ) -> None:
        """Make room for `trees` trees of `player`; for fewer, if they need not be kept.

        `node_extra` counts the bytes that a subclass keeps for each node.
        """
        rules, own = game.rules, game.role_of(seat, player)
        self.game, self.role, self.options = game, own, (options := options_of(player))
        self.actions = JointActions.of(own.action, game.title)
        by_seat = [game.role_of(other, player) for other in range(rules.seats)]
        roles, in_turns = tuple(dict.fromkeys(by_seat)), simulation.in_turns(rules)
        for role in roles if in_turns else ():
            sees_otherwise = options.uses_network and role.observation != own.observation
            if role.action != own.action or sees_otherwise:
                raise PlayoutError(f"{game.title} cannot be searched: it mixes {own} with {role}.")
        self._symmetries = game.symmetries() if options.mcts_symmetries else None
        if options.mcts_symmetries and self._symmetries is None:
            raise PlayoutError(
                f"symmetries=true needs a game that has some; {game.title} has none."
            )
        sides, state = rules.seats if in_turns else 1, game.state_dtype
        self.size, nodes, edges = _sizes(
            options, len(self.actions), sides, trees, workers, node_extra
        )
        rows = self.size * options.leaves_at_once
        s = np.zeros((rows, *own.observation.shape), own.observation.dtype)
        traced = min(options.simulations, _MOST_TRACED) * options.mcts_verbose
        self.tables = Tables(
            settings=np.array([_settings(options)], SETTINGS),
            controls=np.array([_controls(options, script_numbers(rules))], CONTROLS),
            role_of_seat=np.array([roles.index(role) for role in by_seat]),
            errands=np.zeros(self.size, ERRAND),
            roots=np.zeros(self.size, state),
            configs=np.zeros(self.size, (np.void, rules.config.dtype)),
            heads=np.zeros(self.size, HEAD),
            nodes=np.zeros((self.size, nodes), node_of(sides)),
            edges=np.zeros((self.size, edges), EDGE),
            priors=np.zeros((self.size, nodes, len(self.actions)), np.float32),
            untried=np.zeros((self.size, nodes, len(self.actions)), np.bool_),
            verdicts=np.zeros(self.size, verdict_of(len(self.actions))),
            traces=np.zeros((self.size, traced), TRACE),
            leaves=np.zeros((self.size, options.leaves_at_once), np.int64),
            views=(with_bytes(s),),
            legal=np.zeros((rows, own.action.mask_width), np.bool_),
            draws=np.zeros(rows, np.int64),
            pi=np.zeros((rows, own.action.mask_width), np.float32),
            values=np.zeros(rows, np.float32),
            played_out=np.zeros((rows, sides)),
        )
        self._local = threading.local()
        self._new_workspace = functools.partial(simulation.workspace, rules, state, roles, sides)
        entry = simulation.make_kernel(rules, roles, own, self.actions)
        example = (0, np.arange(1), self._workspace, self.tables)
        self._kernel = build(entry, example, mode, title=f"the search for {game.title}")
        self._crew = Crew(functools.partial(self._run, Job.SIMULATE), workers)
        self._versions = np.zeros(self.size, np.int64)
        self.version: int | None = None
        """The `rv` of the latest leaves, if their group replies it."""
        self._quota = 1

    def close(self) -> None:
        self._crew.close()

    def forget(self, trees: Indices | slice = slice(None)) -> None:
        self.tables.heads["node_count"][trees] = 0

    def search(self, trees: Indices, positions: Positions, seconds: float = 0.0) -> Searching:
        """Search each of `positions` in its own tree, for at most `seconds` if above 0."""
        tables = self.tables
        deadline = time.perf_counter() + seconds if seconds else np.inf
        self.forget(trees[tables.configs[trees] != positions.configs])
        as_bytes(tables.roots)[trees] = as_bytes(positions.states)
        tables.configs[trees] = positions.configs
        try:
            while not (yield from self._simulate(trees, positions, deadline)):
                self.forget(trees)
        except BaseException:
            self._crew.abandon()
            self.forget(trees)  # Virtual losses are still in them.
            raise
        tables.verdicts[trees] = 0
        self._run(Job.CONCLUDE, trees)
        return tables.verdicts[trees]

    def _simulate(
        self, trees: Indices, positions: Positions, deadline: float
    ) -> Generator[Query, Mapping[str, np.ndarray], bool]:
        """Return False if kept trees turn out to hold the values of an older network."""
        tables, errands, width = self.tables, self.tables.errands, self.options.leaves_at_once
        errands[trees] = 0
        errands["seat"][trees], tables.heads["rng"]["counter"][trees] = (
            positions.seats,
            positions.seeds,
        )
        self._run(Job.BEGIN, trees)
        is_kept = tables.heads["edge_count"][trees] > 0
        may_be_stale, has_time = self.options.mcts_persistent_tree, True
        while True:
            self._advance(trees, has_time)
            if not has_time or errands["is_done"][trees].all():
                return True
            position, place = np.nonzero(np.arange(width) < errands["waiting"][trees, None])
            if len(position):
                owners = {"id": positions.games[position], "seat": positions.seats[position]}
                reply = yield from self._ask(trees[position] * width + place, owners)
                if may_be_stale and "rv" in reply:
                    may_be_stale, version = False, reply["rv"].max()
                    is_stale = is_kept & (self._versions[trees] != version)
                    self._versions[trees] = version
                    if is_stale.any():
                        return False
            has_time = time.perf_counter() < deadline

    def _ask(
        self, rows: Indices, owners: dict[str, Indices]
    ) -> Generator[Query, Mapping[str, np.ndarray], Mapping[str, np.ndarray]]:
        tables, symmetries = self.tables, self._symmetries
        s, legal = tables.views[0][0].take(rows, axis=0), tables.legal.take(rows, axis=0)
        if symmetries is not None:
            codes = tables.draws[rows] % len(symmetries)
            s, legal = symmetries.planes(s, codes), symmetries.by_action(legal, codes)
        reply = yield Query(Service.LEAVES, {"s": s, "legal": legal} | owners)
        pi, self.version = reply["pi"], reply["rv"].max() if "rv" in reply else None
        tables.pi[rows] = pi if symmetries is None else symmetries.by_action(pi, codes, undo=True)
        tables.values[rows] = reply["V"]
        return reply

    def _advance(self, trees: Indices, has_time: bool) -> None:
        """How the simulations are cut into calls has no effect on them."""
        uses_network = self.options.uses_network
        quota = 64 * self.options.leaves_at_once if uses_network else self._quota
        self.tables.controls["quota"] = quota * has_time
        began = time.perf_counter()
        self._crew.submit(trees)
        self._crew.collect()
        if has_time and not self.tables.errands["is_done"][trees].all():
            fitting = quota * _SECONDS_IN_KERNEL / (time.perf_counter() - began)
            self._quota = int(min(max(fitting, 1), 4 * quota))
        if fault := self.tables.errands["fault"][trees].max():
            cause = FAULTS[Fault(fault)].replace("seat {seat}", "a seat")
            raise PlayoutError(f"In a search of {self.game.title}, {cause}.")

    @property
    def _workspace(self) -> Workspace:
        if not hasattr(self._local, "workspace"):
            self._local.workspace = self._new_workspace()
        return self._local.workspace

    def _run(self, job: Job, trees: Indices) -> None:
        try:
            self._kernel(job.value, trees, self._workspace, self.tables)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}. `playout check` finds the line"
            raise PlayoutError(
                f"In a search, a rule of {self.game.title} raised {cause}."
            ) from error


def _sizes(
    options: SearchOptions, actions: int, sides: int, trees: int, workers: int, node_extra: int
) -> tuple[int, int, int]:
    """Return how many trees there are, and the nodes and edges of each."""
    edges_for_a_node = actions if options.mcts_pseudo_games else 1
    node_bytes = node_of(sides).itemsize + 5 * actions + edges_for_a_node * EDGE.itemsize
    node_bytes += node_extra
    keeps = options.mcts_persistent_tree
    nodes = (_ROOM_IN_KEPT_TREES if keeps else 1) * options.simulations + 1
    if options.mcts_seconds and not options.mcts_simulations:
        nodes = min(nodes, _TIMED_BYTES // node_bytes // (trees if keeps else 1))
    nodes = max(options.mcts_max_nodes or nodes, 1)
    if not keeps:
        useful = trees if options.uses_network else _TREES_FOR_EACH_THREAD * max(workers, 1)
        fitting = max(_USUAL_BYTES // (nodes * node_bytes), 1)
        trees = 1 if options.mcts_seconds else min(trees, useful, fitting)
    if trees * nodes * node_bytes > MAX_BYTES:
        raise PlayoutError(
            f"{trees:,} search tree(s) of {nodes:,} nodes need more than {MAX_BYTES >> 30} GiB. "
            "Lower simulations or max_nodes, or with persistent_tree num_games."
        )
    return trees, nodes, (nodes + 1) * edges_for_a_node + actions * (1 + keeps)


def _settings(options: SearchOptions) -> np.record:
    return filled(
        SETTINGS,
        simulations=options.simulations,
        selection=Selection[options.selection.upper()],
        exploration=options.mcts_puct,
        virtual_loss=options.mcts_virtual_loss,
        pseudo_games=options.mcts_pseudo_games,
        unexplored_is_even=options.mcts_unexplored_q_zero,
        considered=options.mcts_considered,
        value_scale=options.mcts_value_scale,
        discount=options.mcts_discount,
        epsilon=options.mcts_epsilon,
        alpha=options.mcts_alpha,
        gumbel_noise=options.mcts_gumbel_noise,
    )


def _controls(options: SearchOptions, scripts: Mapping[str, int]) -> np.record:
    return filled(
        CONTROLS,
        playout_share=options.mcts_playout_share,
        horizon=options.mcts_horizon,
        sample_until=options.mcts_sample_moves,
        playout=scripts[options.mcts_playout],
        opponent=scripts[options.mcts_opponent],
        pick=Pick[options.mcts_pick_method.upper()],
        uses_network=options.uses_network,
        uses_prior=options.mcts_use_prior,
        prunes=options.mcts_prune,
        keeps_trees=options.mcts_persistent_tree,
    )
