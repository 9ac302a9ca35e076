"""The pool of compiled games: their records in one array, advanced by a kernel on threads."""

import dataclasses
import functools
import hashlib
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from playout.common import plugins
from playout.common.errors import GameError, PlayoutError
from playout.common.options import create, values_of
from playout.compiler import link
from playout.compiler.build import Mode, build, without_type_checks
from playout.games.action_tree import ActionTree
from playout.games.canvas import Canvas
from playout.games.contract import CompiledGame
from playout.games.entities import Roster
from playout.games.facts import Rules
from playout.games.layout import Role
from playout.games.players import Player, numeric_settings
from playout.games.records import as_bytes, as_table, fields_of, record
from playout.games.seats import NOBODY, Ending
from playout.pools.board import EPISODE, LOG_ROUNDS, Board, Indices, logged_episodes
from playout.pools.kernel import (
    ACCOUNT,
    LEDGER,
    OUTSIDE,
    Fault,
    Job,
    Tables,
    make_kernel,
    script_numbers,
    workspace,
)
from playout.pools.pool import Pool, PoolOptions, Snapshot
from playout.pools.threads import Crew

FAULTS = {
    Fault.NO_LEGAL_ACTION: "seat {seat} must act, but its mask allows no action",
    Fault.NOBODY_ASKED: "the episode goes on, but no seat was asked to act (see playout.ask)",
    Fault.TAKEN_SEAT: "a life was begun in seat {seat}, which was not vacant",
    Fault.BAD_REWARD: "seat {seat} earned a reward that is not a finite number",
    Fault.BAD_POPULATION: "seat {seat} was spawned into a population that the game does not have",
    Fault.FOREIGN_SEAT: "seat {seat} was given to another population, despite seats_by_population",
}


class CompiledPool(Pool):
    game: CompiledGame

    def __init__(self, game: CompiledGame, options: PoolOptions, mode: Mode = "fast") -> None:
        super().__init__(game, options, game.state_dtype.itemsize)
        rules, size = game.rules, self.num_games * self.seats
        _check_roles(self.roles, rules.most_choices)
        self._title = game.title
        state = game.state_dtype
        self._settings = state["seats"].base["player"]
        self.board = Board(self.roles, self.num_games, self.seats)
        sheets = list(self.board.sheets.values())
        for sheet in sheets:
            sheet.legal[:] = True
        self._busy_seconds, room = 0.0, LOG_ROUNDS * self.seats
        self.tables = Tables(
            states=np.zeros(self.num_games, state),
            blank=np.zeros(1, state),
            ledgers=np.zeros(self.num_games, LEDGER),
            accounts=np.zeros(size, ACCOUNT),
            slots=self.board.slots,
            log=np.zeros((self.num_games, room), _log_entry(rules)),
            blank_entry=np.zeros(1, _log_entry(rules)),
            final_states=np.zeros((self.num_games, room * options.keep_states), state),
            reel=np.zeros(0, state),
            filmed=np.zeros(1, np.int64),
            configs=as_table(rules.config),
            seatings=np.concatenate([self._seating(player) for player in self.players]),
            lineups=self.lineups,
            seeds=self.seeds,
            streams=self.streams,
            max_episodes=self.max_episodes,
            actions=tuple(sheet.replies["a"] for sheet in sheets),
            views=tuple(with_bytes(sheet.s) for sheet in sheets),
            final_views=tuple(with_bytes(sheet.final_s) for sheet in sheets),
            masks=tuple(sheet.legal for sheet in sheets),
            keep_final=options.keep_final,
            restart_at_once=options.restart_at_once,
            shuffles_seats=rules.shuffles_seats,
            may_pause=False,
        )
        self.variants = {0: game}
        """By the number of a config: the game with the options that made it, where known."""
        self._entry = make_kernel(rules, self.roles)
        self.mode: Mode = "plain" if options.debug else mode
        self._prepare()

    def _prepare(self) -> None:
        """Compile the kernel, and set up what runs it."""
        self._local = threading.local()
        example = (0, np.arange(1), self.workspace, self.tables)
        kernel = build(self._entry, example, self.mode, title=self._title)
        self._kernel = without_type_checks(kernel)
        self._crew = Crew(functools.partial(self._run, Job.ADVANCE), self.options.worker_count)

    @property
    def workspace(self) -> np.ndarray:
        """The calling thread's own."""
        if not hasattr(self._local, "workspace"):
            self._local.workspace = workspace(self.game.rules)
        return self._local.workspace

    @property
    def busy_seconds(self) -> float:
        return self._busy_seconds

    def send(self, games: Indices) -> None:
        self._seat_newcomers()
        self._crew.submit(games)

    def receive(self) -> Indices:
        games, seconds = self._crew.collect()
        self._busy_seconds += seconds
        return games

    def episodes(self, games: Indices) -> np.ndarray:
        logged = self.tables.ledgers["logged"]
        episodes = logged_episodes(self.tables.log, logged, games)
        if not self.options.keep_states:
            return episodes
        states = logged_episodes(self.tables.final_states, logged, games)
        fields = fields_of(episodes.dtype)
        fuller = np.zeros(len(episodes), record(**fields, state=states.dtype))
        fuller[list(fields)], fuller["state"] = episodes, states
        return fuller

    def resign(self, games: Indices, seats: Indices) -> None:
        if not self.game.rules.is_duel:
            super().resign(games, seats)
        self.tables.ledgers["resigned"][games] = seats + 1

    def states_of(self, games: Indices) -> np.ndarray:
        return as_bytes(self.tables.states)[games].view(self.tables.states.dtype)

    def configs_of(self, games: Indices) -> np.ndarray:
        return self.tables.configs[self.tables.ledgers["config"][games]]

    def finished_episodes(self) -> np.ndarray:
        return self.tables.ledgers["episodes"]

    def time_played(self) -> int:
        ledgers, clocks = self.tables.ledgers, self.tables.states["time"]
        return int(ledgers["time_played"].sum() + clocks[ledgers["running"]].sum())

    def abandon(self, games: Indices) -> None:
        rows, accounts, ledgers = self.board.slots, self.tables.accounts, self.tables.ledgers
        slots = self.board.slots_of(games)
        asks, is_open = rows["asks"][slots], accounts["open"][slots]
        waiting = slots[is_open & ~asks]
        rows["r"][waiting] = accounts["unpaid"][waiting]
        closing = is_open & ~(asks & (rows["seq"][slots] == 0))
        rows["closes"][slots] = closing
        rows["ending"][slots[closing]] = Ending.TRUNCATED
        if self.options.keep_final:
            self._run(Job.OBSERVE_FINAL, games)
        rows["asks"][slots] = rows["answered"][slots] = False
        accounts["living"][slots] = accounts["open"][slots] = False
        ledgers["episodes"][games] += ledgers["running"][games]
        ledgers["time_played"][games] += (
            self.tables.states["time"][games] * ledgers["running"][games]
        )
        ledgers["running"][games] = False

    def reseed(self, games: Indices, seeds: Sequence[int | None], options: Any = None) -> None:
        super().reseed(games, seeds)
        self.tables.ledgers["episodes"][games[[seed is not None for seed in seeds]]] = 0

    def advance_here(self, games: Indices) -> None:
        """Send and receive at once, in the caller's thread."""
        self._run(Job.ADVANCE, games)

    def observe_all(self, games: Indices) -> None:
        """Write `s` and `legal` for the seats that are not asked to act, too."""
        self._run(Job.OBSERVE_ALL, games)

    def picture(self, game: int) -> Canvas:
        canvas = Canvas()
        self.game.draw(self.tables.states.view(np.recarray)[game], canvas)
        return canvas

    def close(self) -> None:
        self._crew.close()

    def _override(self, games: Indices, options: dict[str, Any]) -> None:
        if "players" in options:
            raise PlayoutError("Players are changed with assign(ids, players).")
        changed = create(type(self.game), values_of(self.game) | options, self._title)
        ours, theirs = self.game.rules, changed.rules
        for player in self.players:
            changed.check_player(changed.settings(player))
        roles = {
            changed.role_of(seat, one) for one in changed.lineup() for seat in range(self.seats)
        }
        same_rules = dataclasses.replace(theirs, config=ours.config, role=ours.role) == ours
        if not same_rules or roles != set(self.roles) or theirs.config.dtype != ours.config.dtype:
            raise PlayoutError(
                f"Changing {', '.join(options)} changes the rules or layout of {self._title}, not "
                "only its config. That needs a context of its own."
            )
        number = self.tables.ledgers["next_config"][games] = self._config_number(theirs.config)
        self.variants.setdefault(number, changed)

    @functools.cached_property
    def signature(self) -> str:
        tables = self.tables
        dtypes = [table.dtype.descr for table in (tables.states, tables.configs, tables.slots)]
        facts = (
            link.digest(self._entry),
            dtypes,
            ACCOUNT.descr,
            LEDGER.descr,
            list(map(str, self.roles)),
        )
        return f"{self._title}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"

    def snapshot(self, games: Indices) -> Snapshot:
        slots = self.board.slots_of(games)
        arrays = {name: table[games] for name, table in self._by_game().items()}
        arrays |= {name: table[slots] for name, table in self._by_slot().items()}
        arrays["configs"] = self.tables.configs.copy()
        return Snapshot(self.signature, tuple(self.players), arrays)

    def restore(self, games: Indices, snapshot: Snapshot) -> None:
        self.check_snapshot(games, snapshot)
        slots, arrays = self.board.slots_of(games), snapshot.arrays
        for name, table in self._by_game().items():
            table[games] = arrays[name]
        for number, sheet in enumerate(self.board.sheets.values()):
            prefix = f"reply{number}."
            for name in filter(lambda name: name.startswith(prefix), arrays):
                sheet.add_reply(name.removeprefix(prefix), arrays[name])
        for name, table in self._by_slot().items():
            table[slots] = arrays.get(name, 0)
        # The snapshot numbers its players and configs in its own way.
        players = np.array([self.enrol(player) for player in snapshot.players])
        configs = np.array([self._config_number(config) for config in arrays["configs"]])
        self.lineups[games] = players[self.lineups[games]]
        self.board.slots["player"][slots] = players[self.board.slots["player"][slots]]
        for field in ("config", "next_config"):
            self.tables.ledgers[field][games] = configs[self.tables.ledgers[field][games]]
        self._run(Job.OBSERVE, games)

    def _by_game(self) -> dict[str, np.ndarray]:
        names = ("states", "ledgers", "lineups", "seeds", "streams")
        return {name: getattr(self.tables, name) for name in names}

    def _by_slot(self) -> dict[str, np.ndarray]:
        tables = {"slots": self.board.slots, "accounts": self.tables.accounts}
        for number, sheet in enumerate(self.board.sheets.values()):
            tables |= {f"reply{number}.{key}": values for key, values in sheet.replies.items()}
        return tables

    def _config_number(self, config: np.record) -> int:
        configs = self.tables.configs
        if not (configs == config).any():
            configs = np.append(configs, config).astype(configs.dtype)
            self.tables = self.tables._replace(configs=configs)
        return int((configs == config).argmax())

    def _seat_newcomers(self) -> None:
        if newcomers := self.players[len(self.tables.seatings) :]:
            seatings = np.concatenate([self.tables.seatings, *map(self._seating, newcomers)])
            self.tables = self.tables._replace(seatings=seatings.astype(self.tables.seatings.dtype))

    def _seating(self, player: Player) -> np.ndarray:
        """Return [1, seats]: how the kernel treats `player` in each seat."""
        scripts, opening = script_numbers(self.game.rules), self.game.opening(player)
        fields = {"script": "i2", "role": "i2", "backup": "i2", "start": "i4", "decay": "f8"}
        seating = np.zeros((1, self.seats), record(**fields, settings=self._settings))
        seating["script"] = scripts.get(player.type, OUTSIDE)
        seating["backup"] = scripts.get(opening.backup, OUTSIDE)
        seating["start"], seating["decay"] = opening.start, opening.decay
        roles = [self.game.role_of(seat, player) for seat in range(self.seats)]
        seating["role"] = [self.roles.index(role) if role in self.roles else 0 for role in roles]
        settings = self.game.settings(player)
        for name in numeric_settings(type(settings)):
            seating["settings"][name] = getattr(settings, name)
        return seating

    def _run(self, job: Job, games: Indices) -> None:
        games = np.ascontiguousarray(games, np.int64)  # The kernel takes its types on trust.
        try:
            faulty = self._kernel(int(job), games, self.workspace, self.tables)
        except Exception as error:
            if self.options.debug:
                raise
            cause = f"{type(error).__name__}: {error}. `playout check` finds the line"
            cause = plugins.describe(error) if self.mode == "plain" else cause
            failure = GameError(f"A rule of {self._title} raised {cause}.", None)
            failure.suspects = np.intersect1d(games, self.workspace["moving"].view("i8")).tolist()
            raise failure from error
        if faulty != NOBODY:
            raise self._fault_in(faulty)

    def _fault_in(self, game: int) -> GameError:
        ledger = self.tables.ledgers[game]
        cause = FAULTS[Fault(ledger["fault"])].format(seat=ledger["fault_seat"])
        return GameError(f"In game {game} of {self._title}, {cause}.", game)


def with_bytes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values, values.reshape(len(values), -1).view(np.uint8)


def _log_entry(rules: Rules) -> np.dtype:
    if rules.note is None:
        return EPISODE
    if taken := fields_of(rules.notes).keys() & {*fields_of(EPISODE), "state"}:
        raise PlayoutError(f"Every life's record has the field {min(taken)!r}; rename your note.")
    return record(**fields_of(EPISODE), **fields_of(rules.notes))


def _check_roles(roles: tuple[Role, ...], most_choices: int) -> None:
    for role in roles:
        for leaf in role.action.leaves if isinstance(role.action, ActionTree) else ():
            if isinstance(leaf.argument, Roster) and leaf.argument not in role.observation.sets:
                raise PlayoutError(
                    f"The leaf {leaf.branch}.{leaf.name} points at the roster "
                    f"{leaf.argument.name}, which is not in the role's observation."
                )
        if not role.observation.shape and role.observation.dtype.names is None:
            raise PlayoutError("A compiled game's observation needs a shape, such as (1,).")
    shapes = {(role.action.dtype, role.action.shape) for role in roles}
    if most_choices:
        if any(dtype.kind != "i" or sum(shape) > most_choices for dtype, shape in shapes):
            raise PlayoutError(f"Every role must make at most {most_choices} discrete choices.")
    elif len(shapes) > 1:
        raise PlayoutError(
            "The roles of a compiled game must all make the same number and kind of choices, not "
            f"{' and '.join(str(role.action) for role in roles)}. Pad with choices of size 1."
        )
