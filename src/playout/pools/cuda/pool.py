"""The pool of compiled games on a GPU.

States, observations, masks and replies are on the device alone. The host keeps a copy of the small
records that say who asks and what has ended, so that it can route rows as for any other pool.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from playout.common.errors import GameError, PlayoutError
from playout.compiler.cuda.binary import NotCompiled
from playout.games.canvas import Canvas
from playout.games.contract import CompiledGame
from playout.games.records import record
from playout.pools.board import LOG_ROUNDS, STEPS_PER_ADVANCE, Indices
from playout.pools.compiled import CompiledPool
from playout.pools.cuda import gpu
from playout.pools.cuda.arrays import (
    WORD,
    Arrival,
    DeviceArray,
    example_of,
    numpy_type,
    parameters_of,
)
from playout.pools.cuda.kernel import MOST_ADVANCES, Mishap, Post, letter_of, make_thread
from playout.pools.kernel import Job, make_kernel
from playout.pools.pool import SETTINGS, PoolOptions, Snapshot

_MIRRORED = ("ledgers", "accounts", "slots", "log", "final_states")
_BY_SLOT = ("accounts", "slots")
_SETTINGS = ("configs", "seatings", *SETTINGS)
"""The host's own, which anyone may write to between two sends."""
_MOST_THREADS = 2**19
_SCRATCH_BYTES = 2**32
_OUTBOX_BYTES = 2**29
_MOST_UNSEEN_ROUNDS = 1024

MISHAPS = {
    Mishap.RAISED: "a rule raised an exception. `playout check` finds the line",
    Mishap.SILENT: f"no seat was asked to act in up to {MOST_ADVANCES * STEPS_PER_ADVANCE:,} steps",
}


class _Sent(NamedTuple):
    games: Indices
    began: Any
    ended: Any
    arrivals: dict[str, Arrival]


class CudaPool(CompiledPool):
    """In lockstep, a game plays on until it asks, and the host looks only in `catch_up`."""

    def __init__(self, game: CompiledGame, options: PoolOptions) -> None:
        if options.debug:
            raise PlayoutError("debug and games_on='cuda' do not go together.")
        if options.lockstep and (options.keep_states or game.facts.shuffles_seats):
            raise PlayoutError("lockstep does not go together with keep_states or shuffled seats.")
        if options.lockstep and game.facts.populations:
            raise PlayoutError("lockstep and agents that are born and die do not go together.")
        if options.lockstep and all(map(game.is_script, game.lineup())):
            raise PlayoutError(
                "lockstep needs a player who is asked to act; these are all scripts."
            )
        assert options.gpu is not None
        self.gpu = gpu.open_gpu(options.gpu)
        super().__init__(game, options)

    def _prepare(self) -> None:
        host, zeros = self.tables, self._zeros
        sheets = list(self.board.sheets.values())
        for sheet in sheets:
            _check_aligned(sheet.s.dtype, self._title)
            sheet.s, sheet.final_s, sheet.legal = map(zeros, (sheet.s, sheet.final_s, sheet.legal))
            sheet.legal.tensor.fill_(True)
            sheet.replies["a"] = zeros(sheet.replies["a"])
        self.tables = host._replace(
            states=zeros(host.states),
            actions=tuple(sheet.replies["a"] for sheet in sheets),
            views=tuple(_with_words(sheet.s) for sheet in sheets),
            final_views=tuple(_with_words(sheet.final_s) for sheet in sheets),
            masks=tuple(sheet.legal for sheet in sheets),
        )
        on_host = [name for name, one in self.tables._asdict().items() if type(one) is np.ndarray]
        self.on_device: Any = self.tables._replace(**{n: zeros(getattr(host, n)) for n in on_host})
        """What the kernel works on."""
        self._uploaded: dict[str, np.ndarray] = {}
        self._workspaces, self.post = self._new_workspaces(), self._new_post()
        self._everyone = np.arange(self.num_games)
        self._sent: deque[_Sent] = deque()
        self._untimed: list[_Sent] = []
        self._letters: list[np.ndarray] = []
        self.unseen_rounds = self._most_posted = self._round = 0
        arguments = (0, 0, zeros(self._everyone[:1]), self._workspaces, self.on_device, self.post)
        thread = make_thread(make_kernel(self.game.rules, self.roles, WORD), self.seats)
        self.kernel = self.gpu.load(thread, example_of(arguments), self._title)

    def has_room_for_a_round(self) -> bool:
        """In lockstep, whether the outbox can take a full log from every game before `catch_up`.

        The host waits for the true count only when full logs in each round would not fit.
        """
        room = len(self.post.outbox) - self.tables.log.size
        if self._most_posted > room:
            self._most_posted = int(self.post.posted.numpy()[0])
            room //= 2  # Or the host would soon wait again.
        return self._most_posted <= room and self.unseen_rounds < _MOST_UNSEEN_ROUNDS

    def send(self, games: Indices) -> None:
        if not self.unseen_rounds:
            self._upload_settings()
        began = self.gpu.mark()
        self.launch(Job.ADVANCE, games)
        arrivals = {} if self.options.lockstep else self._fetch(games)
        self._sent.append(_Sent(games, began, self.gpu.mark(), arrivals))
        self.unseen_rounds += self.options.lockstep
        self._most_posted += self.tables.log.size

    def receive(self) -> Indices:
        sent = self._sent[0]
        if self.options.lockstep:
            self.board.slots["answered"] = False
            self._untimed.append(sent)
        else:
            sent.ended.synchronize()
            self._take_in(sent.games, sent.arrivals)
            self._count_time(sent)
        return self._sent.popleft().games

    def launch(self, job: Job, games: Indices) -> None:
        """Queue a job, and no more: the host's records do not follow."""
        if len(games) == 0:
            return
        listed = DeviceArray(self.gpu, self.gpu.indices(games), games.shape, np.dtype(np.int64))
        self._round += 1
        words = np.array([job.value, self._round, *listed.parameters, *self._words], np.int64)
        self.kernel.launch(min(len(games), len(self._workspaces)), words, self.gpu.stream)

    def catch_up(self) -> None:
        """Wait for the device, bring the host's records up to date, and raise if a game failed."""
        if not self.unseen_rounds:
            return
        self.look_at(self._everyone)
        while self._untimed:
            self._count_time(self._untimed.pop())
        posted = int(self.post.posted.numpy()[0])
        if posted > len(self.post.outbox):
            raise PlayoutError(
                f"Episodes of {self._title} end too fast to be counted in lockstep: {posted:,} in "
                f"{self.unseen_rounds} rounds. Use games_on='cpu'."
            )
        outbox = self.post.outbox
        letters = DeviceArray(self.gpu, outbox.words[:posted], (posted,), outbox.dtype).numpy()
        # Threads post in any order, but each keeps its own in the order that they ended.
        self._letters.append(
            letters["entry"][np.lexsort((letters["entry"]["id"], letters["round"]))]
        )
        self.post.posted.words.zero_()
        self.unseen_rounds = self._most_posted = 0

    def look_at(self, games: Indices) -> None:
        """Wait for the device, and copy the records of `games`."""
        slots, arrivals = self.board.slots_of(games), self._fetch(games)
        answered = self.board.slots["answered"][slots]  # Only the host knows this.
        self.gpu.mark().synchronize()
        self._take_in(games, arrivals)
        self.board.slots["answered"][slots] = answered

    def episodes(self, games: Indices) -> np.ndarray:
        """In lockstep they come from `take_episodes` instead."""
        return super().episodes(games[:0] if self.options.lockstep else games)

    def take_episodes(self) -> np.ndarray:
        """Return the episodes that `catch_up` has found since the last call."""
        letters, self._letters = self._letters, []
        dtype = self.tables.log.dtype
        return np.concatenate([np.zeros(0, dtype), *letters]).astype(dtype)

    def states_of(self, games: Indices) -> np.ndarray:
        return self.tables.states[games]

    def time_played(self) -> int:
        self.catch_up()
        return super().time_played()

    def picture(self, game: int) -> Canvas:
        canvas = Canvas()
        self.game.draw(self.states_of(np.array([game])).view(np.recarray)[0], canvas)
        return canvas

    def snapshot(self, games: Indices) -> Snapshot:
        self.catch_up()
        return super().snapshot(games)

    def restore(self, games: Indices, snapshot: Snapshot) -> None:
        self.catch_up()
        super().restore(games, snapshot)

    def skip_episodes(self, counts: Any) -> None:
        super().skip_episodes(counts)
        self._push(self._everyone)

    def resign(self, games: Indices, seats: Indices) -> None:
        super().resign(games, seats)
        self._push(games)

    def abandon(self, games: Indices) -> None:
        self.catch_up()
        super().abandon(games)
        self._push(games)

    def reseed(self, games: Indices, seeds: Sequence[int | None], options: Any = None) -> None:
        self.catch_up()
        super().reseed(games, seeds, options)
        self._push(games)

    def close(self) -> None:
        self._sent.clear()

    def _override(self, games: Indices, options: dict[str, Any]) -> None:
        self.catch_up()
        super()._override(games, options)
        self._push(games)

    def _run(self, job: Job, games: Indices) -> None:
        self._upload_settings()
        self._push(games)
        self.launch(job, games)
        self.look_at(games)

    def _zeros(self, like: Any) -> Any:
        return DeviceArray.zeros(self.gpu, like.shape, like.dtype)

    def _new_workspaces(self) -> DeviceArray:
        dtype = record(moving=("u8", (1,)), scratch=self.game.rules.scratch)
        threads = min(self.num_games, _MOST_THREADS, max(_SCRATCH_BYTES // dtype.itemsize, 1))
        return DeviceArray.zeros(self.gpu, (threads,), dtype)

    def _new_post(self) -> Post:
        letter = letter_of(self.tables.log.dtype)
        in_a_round = LOG_ROUNDS * self.seats * self.num_games
        rounds = np.clip(_OUTBOX_BYTES // (in_a_round * letter.itemsize), 1, _MOST_UNSEEN_ROUNDS)
        room = int(rounds) * in_a_round * self.options.lockstep
        return Post(
            halted=DeviceArray.zeros(self.gpu, (1,), np.bool_),
            mishaps=DeviceArray.zeros(self.gpu, (self.num_games,), np.uint8),
            outbox=DeviceArray.zeros(self.gpu, (room,), letter),
            posted=DeviceArray.zeros(self.gpu, (1,), np.int64),
            in_lockstep=self.options.lockstep,
        )

    def _upload_settings(self) -> None:
        self._seat_newcomers()
        changed = {}
        for name in _SETTINGS:
            values = getattr(self.tables, name)
            if name not in self._uploaded or not _same_bytes(values, self._uploaded[name]):
                self._uploaded[name] = values.reshape(-1).view(np.uint8).copy()
                changed[name] = DeviceArray.of(self.gpu, values)
        if changed:
            self.on_device = self.on_device._replace(**changed)
            self._words = parameters_of((self._workspaces, self.on_device, self.post))

    def _rows(self, name: str, games: Indices) -> Indices:
        return self.board.slots_of(games) if name in _BY_SLOT else games

    def _push(self, games: Indices) -> None:
        for name in ("ledgers", *_BY_SLOT):
            rows = self._rows(name, games)
            getattr(self.on_device, name)[rows] = getattr(self.tables, name)[rows]

    def _fetch(self, games: Indices) -> dict[str, Arrival]:
        tables = {name: getattr(self.on_device, name) for name in _MIRRORED}
        if self.options.lockstep:  # Its entries come by the outbox.
            del tables["log"]
        return {
            name: table.take(self._rows(name, games)).copy_to_host()
            for name, table in (tables | {"mishaps": self.post.mishaps}).items()
            if math.prod(table.shape)
        }

    def _take_in(self, games: Indices, arrivals: dict[str, Arrival]) -> None:
        for name in arrivals.keys() & _MIRRORED:
            _opaque(getattr(self.tables, name))[self._rows(name, games)] = _opaque(
                arrivals[name].array
            )
        if (mishaps := arrivals["mishaps"].array).any():
            place = np.flatnonzero(mishaps)[0]
            raise self._failure(int(games[place]), MISHAPS[Mishap(mishaps[place])])
        if (faults := arrivals["ledgers"].array["fault"]).any():
            raise self._fault_in(int(games[np.flatnonzero(faults)[0]]))

    def _failure(self, game: int, cause: str) -> GameError:
        return GameError(f"In game {game} of {self._title}, on the GPU, {cause}.", game)

    def _count_time(self, sent: _Sent) -> None:
        self._busy_seconds += sent.began.elapsed_time(sent.ended) / 1000


def _with_words(values: Any) -> tuple[DeviceArray, DeviceArray]:
    """A thread clears its observation word by word, as no vector instruction does it."""
    words = values.words
    return values, DeviceArray(values.gpu, words, tuple(words.shape), numpy_type(words.dtype))


def _opaque(records: np.ndarray) -> np.ndarray:
    """View each row as one item. NumPy would copy records field by field."""
    size = math.prod(records.shape[1:]) * records.itemsize
    return records.reshape(-1).view(np.dtype((np.void, size)))


def _same_bytes(values: np.ndarray, known: np.ndarray) -> bool:
    return np.array_equal(values.reshape(-1).view(np.uint8), known)


def _check_aligned(dtype: np.dtype, title: str) -> None:
    if dtype.names and not dtype.isalignedstruct:
        raise NotCompiled(
            f"The observation of {title} is a packed record, which a GPU cannot read. Make it with "
            "playout.record(...)."
        )
