"""GameContext: many games on one side, your callbacks on the other."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from playout.batching import keys, resuming
from playout.batching.group import Batch, Group
from playout.batching.params import Params
from playout.batching.replies import LatentReader, LeafReader, ReplyWriter, writer_for
from playout.batching.routes import Route, check_seating, default_cohorts, extra_keys, make_routes
from playout.batching.schedule import Request, Schedule
from playout.batching.stats import GroupStats, Stats
from playout.batching.tensors import converter, to_array
from playout.batching.thinking import Leaves
from playout.common.errors import PlayoutError, unknown
from playout.common.options import Range, checked, create
from playout.games.players import AI_NN, Player, Players, Service
from playout.games.registry import AnyGame, make
from playout.pools.agents import Agent
from playout.pools.board import Indices
from playout.pools.pool import DEFAULT_TIMEOUT, NO_LIMIT, PoolOptions, Snapshot, open_pool
from playout.pools.ray.cluster import Cluster
from playout.records.replays.shelf import ReplayOptions, Shelf

Callback = Callable[[Batch], Mapping[str, Any] | None]

MAX_SILENT_ROUNDS = 10_000
_ROUNDS_BETWEEN_CHECKS = 8


@dataclass
class _Delivery:
    batch: Batch
    request: Request | Leaves
    began: float


class GameContext:
    """Runs `num_games` games, and hands their decisions to `groups` as batches.

    Args:
        game: the result of `playout.make`; a game's name; a Simulator subclass; or a function that
            returns a Gymnasium or PettingZoo environment, or a list with one for each game.
        groups: who gets which rows, by name.
        seed: with a game's index and episode number, it decides that episode's chance.
        workers: threads, or for Python games processes; 0 runs the games in the caller. Results
            never depend on it.
        use_numpy: deliver NumPy arrays, in place of tensors on `device`.
        games_on: "cuda" runs compiled games on `device` too, so that no batch visits the host.
        lockstep: with that, and one AI_NN in each game, never wait for the GPU. Finished episodes
            and errors then come late: at `catch_up`, `stats`, `state_dict`, `flush` or the exit.
        cohorts: parts that take turns, so that one simulates while another is answered. By
            default 2 if each half still fills a batch, else 1.
        max_episodes: stop each game after this many episodes; one number, or one for each game.
        streams: a number for each game; games of one stream meet the same chance.
        game_ids: where these Python games are part of a larger set, the number of each in it.
        reuse_buffers: deliver `s` and `legal` without a copy where possible. They are then valid
            only until the batch's reply, and must not be written to.
        first_ready: batch whichever Python games are ready, for uneven step times. Batches then
            depend on timing, though each game's trajectory does not.
        timeout: seconds that a Python game may take over one step; None for no limit.
        restart_workers: replace a worker that dies or hangs, and truncate its episodes.
        keep_states: give the records of `on_episodes` the field `state`: how each game ended.
        debug: run the rules as plain Python in the caller, for a debugger.
        ray: advance the games on a Ray cluster: "local", "auto" or "HOST:PORT".
        ray_workers: how many; by default, as many as the cluster has room for.
        ray_resources: what each asks Ray for; by default {"CPU": 1}.
    """

    def __init__(
        self,
        game: AnyGame,
        groups: Mapping[str, Group],
        *,
        num_games: int = 1024,
        seed: int = 0,
        workers: int | None = None,
        use_numpy: bool = False,
        device: Any = "cpu",
        games_on: Literal["cpu", "cuda"] = "cpu",
        lockstep: bool = False,
        cohorts: int | None = None,
        max_episodes: ArrayLike | None = None,
        streams: ArrayLike | None = None,
        game_ids: Sequence[int] | None = None,
        reuse_buffers: bool = False,
        first_ready: bool = False,
        timeout: float | None = DEFAULT_TIMEOUT,
        restart_workers: bool = False,
        keep_states: bool = False,
        debug: bool = False,
        ray: str | None = None,
        ray_workers: int | None = None,
        ray_resources: str | Mapping[str, float] = "{}",
    ) -> None:
        self.game = make(game)
        self._convert = converter(use_numpy, device)
        self._reuse_buffers = reuse_buffers
        if not isinstance(groups, Mapping) or not all(
            isinstance(g, Group) for g in groups.values()
        ):
            raise PlayoutError(
                f"groups must be a dict from names to playout.Group, not {groups!r}."
            )
        cluster = Cluster(ray=ray, ray_workers=ray_workers, ray_resources=ray_resources)
        on_gpu = checked("games_on", games_on, Literal["cpu", "cuda"]) == "cuda"
        if on_gpu and use_numpy:
            raise PlayoutError(
                "games_on='cuda' and NumPy batches, which self-play and remote actors use, do not "
                "go together."
            )
        if lockstep and (not on_gpu or cohorts not in (None, 1)):
            raise PlayoutError("lockstep needs games_on='cuda', and one cohort.")
        options = PoolOptions(
            num_games=num_games,
            seed=seed,
            workers=workers,
            keep_final=any("final_s" in group.input for group in groups.values()),
            extra_keys=extra_keys(groups),
            game_ids=game_ids,
            first_ready=first_ready,
            timeout=timeout,
            restart_workers=restart_workers,
            keep_states=keep_states,
            debug=debug,
            gpu=str(device) if on_gpu else None,
            lockstep=lockstep,
            cluster=None if ray is None else cluster,
        )
        self.num_games = options.num_games
        self.pool = open_pool(self.game, options)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.pool.close)
            self._set_per_game("max_episodes", max_episodes)
            self._set_per_game("streams", streams)
            self._routes = make_routes(self.pool, groups)
            self._stats = Stats({name: GroupStats(g.batchsize) for name, g in groups.items()})
            cohorts = checked("cohorts", cohorts, Annotated[int, Range(1, self.num_games)] | None)
            self._schedule = self._new_schedule(cohorts or default_cohorts(self.pool, self._routes))
            on_failure.pop_all()
        self._writers: dict[str, ReplyWriter] = {}
        self._latent_readers = {
            name: LatentReader(route.role, f"the group {name!r}")
            for name, route in self._routes.items()
            if route.group.service in (Service.PROJECT, Service.FORWARD)
        }
        self._callbacks: dict[str, Callback] = {}
        self._awaiting: dict[int, _Delivery] = {}
        self._last_unreplied: tuple[Batch, float] | None = None
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object = None, *exception: object) -> None:
        self._is_closed |= kind is not None  # No error that was put off may hide this one.
        self.close()

    def close(self) -> None:
        try:
            self.catch_up()
        finally:
            self._is_closed = True
            self._schedule.close()
            self.pool.close()

    def catch_up(self) -> None:
        """In lockstep: wait for the GPU, announce finished episodes, and raise any error."""
        if not self._is_closed:
            self._schedule.catch_up()

    @property
    def params(self) -> Params:
        """Shapes and action counts, of the first group where groups differ."""
        roles = [route.role for route in self._routes.values()]
        return Params.of(self.game, (roles or self.pool.roles)[0])

    def params_of(self, group: str) -> Params:
        return Params.of(self.game, self._route(group).role)

    @property
    def players(self) -> tuple[Player, ...]:
        """Everyone who has been seated. The key `player` is a position in this."""
        return tuple(self.pool.players)

    def agent(self, name: str) -> Agent:
        """Return the object that plays for the agent, such as a search, of this name."""
        seated = {self.players[n].name: one for n, one in self._schedule.agents.by_number.items()}
        if name not in seated:
            raise unknown("agent", name, seated)
        return seated[name]

    @property
    def stats(self) -> Stats:
        self.catch_up()
        self._stats.game_seconds = self.pool.busy_seconds
        self._stats.lost_episodes = self.pool.lost_episodes
        self._stats.episodes = int(self.pool.finished_episodes().sum())
        return self._stats

    def reg_callback(self, group: str, callback: Callback) -> None:
        self._callbacks[self._route(group).name] = callback

    def on_episodes(self, listener: Callable[[np.ndarray], None]) -> None:
        """Call `listener` with records of finished episodes or lives, those of scripts included."""
        self._schedule.listeners.append(listener)

    def on_return(self, listener: Callable[[Indices], None]) -> None:
        """Call `listener` with the ids of games that have just been advanced, and are at rest."""
        self._schedule.return_listeners.append(listener)

    def save_replays(
        self,
        save_replay_prefix: str | Path | None,
        *,
        caption: Callable[[], str] = str,
        keep_first: bool = False,
        **options: Any,
    ) -> Shelf:
        """Write games as replays when they end. The result's `paths` lists the files.

        Args:
            caption: gives text for the heading of each replay, when that is written.
            keep_first: stop at `max_replays`, chosen in advance, in place of removing the oldest.
            options: `replay_every` (by default 1), `max_replays` and `cmd_dumper_prefix`.
        """
        if self._schedule.has_started:
            raise PlayoutError("save_replays must come before the first batch.")
        if self.pool.options.lockstep:
            raise PlayoutError("save_replays and lockstep do not go together.")
        options["save_replay_prefix"] = save_replay_prefix
        checked_options = create(ReplayOptions, options, "replay")
        recorder = self._schedule.keeper.start_recording(checked_options, keep_first=keep_first)
        recorder.caption = caption
        self.on_return(recorder.returned)
        return recorder.shelf

    def run(self) -> bool:
        """Pass one batch to its callback. Return False once all games reached `max_episodes`."""
        if len(self._callbacks) < len(self._routes):
            missing = next(name for name in self._routes if name not in self._callbacks)
            raise PlayoutError(f"The group {missing!r} has no callback; see reg_callback.")
        # A batch whose callback failed is offered again, so that no game is left waiting for ever.
        batch = next(iter(self._awaiting.values())).batch if self._awaiting else self._next_batch()
        if batch is None:
            return False
        if self._schedule.alarms is None:
            reply = self._callbacks[batch.group](batch)
        else:
            with self._schedule.alarms.deferring():
                reply = self._callbacks[batch.group](batch)
        self.steps(batch, reply if self._routes[batch.group].group.reply else None)
        return True

    def wait(self) -> Batch:
        """Return the next batch of any group. Its games stand still until `steps`."""
        batch = self._next_batch()
        if batch is None:
            raise PlayoutError("No batch is left: every game has played its max_episodes.")
        return batch

    def steps(self, batch: Batch, reply: Mapping[str, Any] | None = None) -> None:
        """Finish with a batch, and deliver its reply if its group has one."""
        self._check_open()
        began, delivery = time.perf_counter(), self._awaiting.get(id(batch))
        if delivery is None:
            self._finish_unreplied(batch, reply, began)
            return
        request = delivery.request
        declared = request.route.group.reply
        if isinstance(request, Leaves) and batch.group in self._latent_readers:
            given, latents = request.arrays.get("reduced_s"), self._latent_readers[batch.group]
            request.reply = latents.read(reply, declared, batch.size, given)
        elif isinstance(request, Leaves):
            reader = LeafReader(request.route.role, f"the group {batch.group!r}")
            request.reply = reader.read(reply, declared, batch.size)
        else:
            self._writer(request.route).write(reply, declared, request.slots, request.wanted)
        del self._awaiting[id(batch)]
        self._schedule.answered(request)
        self._stats.groups[batch.group].seconds += began - delivery.began
        self._stats.context_seconds += time.perf_counter() - began

    def flush(self) -> list[Batch]:
        """Deliver every complete row that is still held, padded, with a `valid` mask.

        The batches go to their groups' callbacks, where those are set, and are also returned.
        """
        self._check_open()
        self._schedule.take_in_all()
        self.catch_up()
        batches = []
        for collector in self._schedule.collectors:
            collector.flush()
            while collector.has_batch:
                batches.append(self._batch(collector.route, *collector.take_batch(padded=True)))
                if callback := self._callbacks.get(collector.route.name):
                    callback(batches[-1])
        return batches

    def assign(self, ids: ArrayLike, players: Players) -> None:
        """Seat other players in the games `ids`, from their next episode on."""
        games, lineup = self._games(ids), self.game.lineup(players)
        for seat in range(self.pool.seats):
            check_seating(self.pool, self._routes, seat, lineup[seat % len(lineup)])
        self._schedule.refuse_late_seating()
        with self._changing_players():
            numbers = [self.pool.enrol(player) for player in lineup]
            self.pool.lineups[games] = np.resize(numbers, self.pool.seats)

    def configure(self, ids: ArrayLike, **options: Any) -> None:
        """Give the games `ids` options that differ from `game`'s, from their next episode on."""
        games = self._games(ids)
        self._schedule.bring_to_rest(start=False)
        self.pool.configure(games, options)

    def snapshot(self, ids: ArrayLike | None = None) -> Snapshot:
        """Return a copy of the games `ids`, by default of all, as they await their next replies."""
        games = self._games(ids)
        self._schedule.bring_to_rest()
        self.catch_up()
        return self.pool.snapshot(games)

    def restore(self, ids: ArrayLike | None, snapshot: Snapshot) -> None:
        """Replace the games `ids` with those of `snapshot`. Their old episodes are truncated."""
        games = self._games(ids)
        self.pool.check_snapshot(games, snapshot)
        for seat, player in snapshot.seated():
            check_seating(self.pool, self._routes, seat, player)

        def change() -> None:
            with self._changing_players():
                self.pool.restore(games, snapshot)
            self._schedule.keeper.interrupted(games)

        self._schedule.replace(games, change)

    def reset(self, ids: ArrayLike | None = None) -> None:
        """Truncate the episodes of the games `ids`, by default of all, and start their next."""
        games = np.sort(self._games(ids))
        self._schedule.replace(games, lambda: self._schedule.restart(games))

    def state_dict(self) -> dict[str, np.ndarray]:
        """Return all that `load_state_dict` needs to go on with exactly the same batches."""
        self._check_open()
        return resuming.state_of(self.pool, self._schedule)

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> bool:
        """Continue from `state`, in a context with the same arguments that has not run yet.

        Return False, and change nothing, if the games cannot be copied or their rules have changed.
        """
        self._check_open()
        if self._schedule.has_started:
            raise PlayoutError("A state can be loaded only into a context that has not run yet.")
        return resuming.load_state(self.pool, self._schedule, state)

    def _writer(self, route: Route) -> ReplyWriter:
        """Made at its first use, since a group that waits for its player has no role before."""
        if route.name not in self._writers:
            source, alarms = f"the group {route.name!r}", self._schedule.alarms
            self._writers[route.name] = writer_for(self.pool, route.role, source, alarms)
        return self._writers[route.name]

    def _new_schedule(self, cohorts: int) -> Schedule:
        if not self.pool.options.lockstep:
            return Schedule(self.pool, self._routes, cohorts, self._stats)
        from playout.batching.lockstep import Lockstep  # It needs PyTorch.

        return Lockstep(self.pool, self._routes, self._stats)  # type: ignore[arg-type]

    def _next_batch(self) -> Batch | None:
        self._check_open()
        began = time.perf_counter()
        batch = self._find_batch()
        now = time.perf_counter()
        self._stats.context_seconds += now - began
        if id(batch) in self._awaiting:
            self._awaiting[id(batch)].began = now
        elif batch is not None:
            self._last_unreplied = (batch, now)
        return batch

    def _find_batch(self) -> Batch | None:
        silent_rounds = 0
        while True:
            for collector in self._schedule.collectors:
                if collector.has_batch:
                    return self._batch(collector.route, *collector.take_batch())
            if request := self._schedule.next_request():
                batch = self._batch(request.route, *self._inputs(request))
                self._awaiting[id(batch)] = _Delivery(batch, request, 0.0)
                return batch
            if not self._schedule.advance():
                break
            silent_rounds += 1
            if silent_rounds % _ROUNDS_BETWEEN_CHECKS == 0:
                self._check_progress(silent_rounds)
        if self._awaiting:
            raise PlayoutError("Every game awaits a reply: call steps(batch, reply) before wait().")
        return None

    def _check_progress(self, silent_rounds: int) -> None:
        if (self.pool.max_episodes != NO_LIMIT).all():
            return
        if not any(route.stream_count() for route in self._routes.values()):
            raise PlayoutError(
                f"No batch can come: no group serves a seated player of type {AI_NN}. To let "
                "scripts play one another, set max_episodes, or use playout.evaluate."
            )
        is_filling = any(not route.group.reply for route in self._routes.values())
        if silent_rounds >= MAX_SILENT_ROUNDS and not (is_filling and self._schedule.has_agents):
            raise PlayoutError(f"No seat was asked to act in {silent_rounds:,} rounds of play.")

    def _inputs(self, request: Request | Leaves) -> tuple[int, dict[str, np.ndarray]]:
        route, group = request.route, request.route.group
        if isinstance(request, Leaves):
            size = request.size
            arrays = {key: request.arrays[key] for key in group.input}
        else:
            size, read = len(request.slots), self._schedule.read
            arrays = {
                key: read(route, key, request.slots, may_share=self._reuse_buffers)
                for key in group.input
            }
        return size, {
            key: array.reshape((1, *array.shape)) for key, array in arrays.items()
        } if group.T else arrays

    def _batch(self, route: Route, size: int, arrays: dict[str, np.ndarray]) -> Batch:
        counters = self._stats.groups[route.name]
        counters.batches += 1
        counters.rows += size
        converted = {key: keys.unpack(array, self._convert) for key, array in arrays.items()}
        return Batch(route.name, size, converted)

    def _finish_unreplied(self, batch: Batch, reply: Any, now: float) -> None:
        if not isinstance(batch, Batch) or self._route(batch.group).group.reply:
            raise PlayoutError("steps() needs a batch that wait() gave and that has no reply yet.")
        if reply:
            raise PlayoutError(f"The group {batch.group!r} declares no reply, but got one.")
        if self._last_unreplied is not None and self._last_unreplied[0] is batch:
            self._stats.groups[batch.group].seconds += now - self._last_unreplied[1]
            self._last_unreplied = None

    @contextlib.contextmanager
    def _changing_players(self) -> Iterator[None]:
        # At rest first, or timing would decide which episode is a game's next.
        self._schedule.bring_to_rest(start=False)
        yield
        self._schedule.players_changed()

    def _route(self, group: str) -> Route:
        if group not in self._routes:
            raise unknown("group", group, self._routes)
        return self._routes[group]

    def _games(self, ids: ArrayLike | Sequence[int] | None) -> Indices:
        self._check_open()
        games = np.arange(self.num_games) if ids is None else np.atleast_1d(to_array(ids))
        if games.ndim != 1 or (games.size and games.dtype.kind not in "iu"):
            raise PlayoutError(
                f"ids must be a list of game numbers, not {games.dtype}{games.shape}."
            )
        outside = games[(games < 0) | (games >= self.num_games)]
        if len(outside):
            raise PlayoutError(f"There is no game {outside[0]}: ids run to {self.num_games - 1}.")
        if len(np.unique(games)) < len(games):
            raise PlayoutError("ids names a game twice.")
        return games.astype(np.int64)

    def _set_per_game(self, name: str, value: ArrayLike | None) -> None:
        if value is None:
            return
        array = np.asarray(value)
        if (
            array.dtype.kind not in "iu"
            or array.shape not in ((), (self.num_games,))
            or array.min() < 0
        ):
            raise PlayoutError(f"{name} must be a whole number from 0 up, or one for each game.")
        getattr(self.pool, name)[:] = array

    def _check_open(self) -> None:
        if self._is_closed:
            raise PlayoutError("This context is closed.")
