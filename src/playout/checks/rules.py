"""Checks of a compiled game's rules. They run with bounds checks on, so a bad rule cannot crash."""

import dataclasses
import time
from collections.abc import Iterator

import numpy as np

from playout.checks.findings import Broken, CheckOptions
from playout.common.errors import PlayoutError
from playout.compiler.build import Mode
from playout.games.action_tree import ActionTree
from playout.games.contract import CompiledGame
from playout.games.layout import Observation, Role
from playout.games.players import AI_NN, AI_RANDOM
from playout.games.random_play import random_actions
from playout.games.records import differences, fields_of
from playout.games.seats import NOBODY
from playout.pools.board import Indices
from playout.pools.compiled import CompiledPool
from playout.pools.pool import PoolOptions
from playout.records.replays.cameras import DrawCamera
from playout.records.replays.film import Look

_PLAIN_SECONDS = 10.0  # Plain Python is about a thousand times slower.
_ROUNDS_TO_AN_END = 100_000
_FRAMES = 100


class Trial:
    """A pool in which random callers face, in turn, one another and each of the game's scripts."""

    def __init__(
        self, game: CompiledGame, options: CheckOptions, mode: Mode = "checked", *, seed: int = 0
    ) -> None:
        lineup = [game.recast(player, AI_NN) for player in game.lineup()]
        settings = PoolOptions(num_games=options.num_games, seed=options.seed + seed, workers=0)
        self.pool = CompiledPool(dataclasses.replace(game, players=lineup), settings, mode)
        self.games = np.arange(options.num_games)
        self._options, self._rng = options, np.random.default_rng(options.seed)
        opponents = [AI_NN, AI_RANDOM, *game.rules.scripts]
        for number in self.games:
            opponent = lineup[-1].replace(type=opponents[number % len(opponents)])
            self.pool.lineups[number, -1] = self.pool.enrol(opponent)

    def choose_actions(self) -> None:
        for role, sheet in self.pool.board.sheets.items():
            slots = self.asking(role)
            sheet.replies["a"][slots] = random_actions(role.action, sheet.legal[slots], self._rng)

    def advance(self, games: Indices | None = None) -> None:
        games = self.games if games is None else games
        before = self.pool.snapshot(games)
        try:
            self.pool.send(games)
            self.pool.receive()
        except PlayoutError as error:
            if error.__cause__ is None:
                raise Broken(str(error)) from error
            # Compiled code cannot say where it failed, so the same step is repeated in Python.
            plain = Trial(self.pool.game, self._options, "plain")
            try:
                plain.pool.restore(games, before)
                plain.pool.send(games)
                plain.pool.receive()
            except PlayoutError as located:
                raise Broken(str(located)) from located
            raise Broken(str(error)) from error

    def play(self) -> None:
        self.choose_actions()
        self.advance()

    def asking(self, role: Role) -> Indices:
        roles = self.pool.tables.accounts["role"]
        return np.flatnonzero(
            self.pool.board.slots["asks"] & (roles == self.pool.roles.index(role))
        )

    def differences(self, other: "Trial", games: Indices, **tolerance: float) -> Iterator[str]:
        ours, theirs = self.pool, other.pool
        yield from differences(
            ours.tables.states[games], theirs.tables.states[games], "state", **tolerance
        )
        for role, sheet in ours.board.sheets.items():
            slots = np.intersect1d(self.asking(role), ours.board.slots_of(games))
            for key in ("s", "legal"):
                mine, twin = getattr(sheet, key), getattr(theirs.board.sheets[role], key)
                yield from differences(mine[slots], twin[slots], key, **tolerance)


def rules_run(game: CompiledGame, options: CheckOptions) -> None:
    """the rules compile, stay inside their arrays, and keep to what the game declares"""
    trial = Trial(game, options)
    config, shows_something = trial.pool.tables.configs.copy(), False
    for _ in range(options.rounds):
        trial.play()
        for role, sheet in trial.pool.board.sheets.items():
            seen = sheet.s[trial.asking(role)]
            _check_observations(seen, role.observation)
            _check_entities(seen, sheet.legal[trial.asking(role)], role)
            shows_something |= bool((seen != np.zeros_like(seen)).any())
        if not game.rules.has_winner and trial.pool.episodes(trial.games)["outcome"].any():
            raise Broken("A rule calls playout.win, so the game must declare has_winner=True.")
        for change in differences(trial.pool.tables.configs, config, "config"):
            raise Broken(f"A rule writes to the config, which all games share: {change}.")
        if not np.isin(trial.pool.tables.states["winner"], range(NOBODY, game.rules.seats)).all():
            raise Broken("playout.win was given a seat that the game does not have.")
    if not shows_something:
        raise Broken(
            "Every observation was all zeros. `observe` must write into `out`: out[0] = x."
        )


def episodes_end(game: CompiledGame, options: CheckOptions) -> None:
    """episodes end"""
    trial = Trial(game, dataclasses.replace(options, num_games=2))
    for _ in range(_ROUNDS_TO_AN_END):
        trial.play()
        if trial.pool.finished_episodes().any():
            return
    raise Broken(
        f"No episode ended in {_ROUNDS_TO_AN_END:,} random decisions, so an evaluation might never "
        "finish. Call playout.truncate(state) once state.time reaches a limit."
    )


def scratch_carries_nothing(game: CompiledGame, options: CheckOptions) -> None:
    """the same seed and actions give the same games, whatever is left in the scratch"""
    clean, dirty = Trial(game, options), Trial(game, options)
    garbage = np.random.default_rng(options.seed)
    size = game.rules.scratch.itemsize
    for _ in range(options.rounds):
        clean.play()
        dirty.choose_actions()
        for number in dirty.games:
            junk = np.frombuffer(garbage.bytes(size), game.rules.scratch)
            dirty.pool.workspace["scratch"] = junk
            try:
                dirty.advance(np.array([number]))
            except Broken as error:
                raise Broken(f"With garbage in the scratch: {error} {_SCRATCH_ADVICE}") from error
        for change in clean.differences(dirty, clean.games):
            raise Broken(f"With garbage in the scratch, {change}. {_SCRATCH_ADVICE}")


_SCRATCH_ADVICE = "Set each part of it before reading it; what must last belongs in the state."


def snapshots_are_whole(game: CompiledGame, options: CheckOptions) -> None:
    """a copy of the state shows the same game, and observing it changes nothing"""
    trial, copy = Trial(game, options), Trial(game, options, seed=1)
    for _ in range(options.rounds):
        trial.play()
        copy.pool.restore(copy.games, trial.pool.snapshot(trial.games))
        for change in trial.differences(copy, trial.games):
            raise Broken(
                f"After observing the same state again, {change}. `observe` and `legal` may only "
                "read the state: they must not write to it or draw from state.rng."
            )


def chance_is_declared(game: CompiledGame, options: CheckOptions) -> None:
    """has_chance says whether the seed matters"""
    if game.rules.has_chance:
        return
    first, second = Trial(game, options), Trial(game, options, seed=1)
    for trial in (first, second):
        trial.pool.lineups[:] = trial.pool.lineups[0]  # Scripts have random streams of their own.
    for _ in range(options.rounds):
        first.play()
        second.play()
        ours, theirs = first.pool.tables.states, second.pool.tables.states
        for name in fields_of(game.rules.state):
            for change in differences(ours[name], theirs[name], f"state.{name}"):
                raise Broken(f"With another seed, {change}. Declare has_chance=True.")


def turns_are_declared(game: CompiledGame, options: CheckOptions) -> None:
    """takes_turns says whether seats are asked one at a time"""
    if game.rules.seats == 1 or game.rules.populations:
        return
    trial, most_asked = Trial(game, options), 0
    for _ in range(options.rounds):
        trial.play()
        seats = trial.pool.tables.states["seats"]
        most_asked = max(most_asked, (seats["must_act"] & seats["alive"]).sum(1).max())
    if game.rules.takes_turns and most_asked > 1:
        raise Broken(f"It declares takes_turns=True, but asks {most_asked} seats at once.")
    if not game.rules.takes_turns and most_asked == 1 and trial.pool.finished_episodes().all():
        raise Broken(
            "Only one seat was ever asked at a time. Declare takes_turns=True, or a search will "
            "not plan for the other seats' best replies."
        )


def it_can_be_drawn(game: CompiledGame, options: CheckOptions) -> None:
    """`draw`, if there is one, gives pictures that a replay can hold"""
    if not game.draws_itself:
        return
    trial, camera = Trial(game, options), DrawCamera(game.draw)
    try:
        for _ in range(min(options.rounds, _FRAMES)):
            trial.play()
            camera.shoot(trial.pool.tables.states, trial.games[:1])
        Look.decoded(camera.cut().look.encoded)
    except (PlayoutError, TypeError, ValueError) as error:
        raise Broken(f"Its picture cannot be kept: {error}") from error


def plain_python_agrees(game: CompiledGame, options: CheckOptions) -> None:
    """the rules do the same in plain Python, where a debugger sees them, as when compiled"""
    compiled, plain = Trial(game, options), Trial(game, options, "plain")
    deadline = time.monotonic() + _PLAIN_SECONDS
    for turn in range(options.rounds):
        games = compiled.games[[turn % options.num_games]]
        compiled.choose_actions()
        plain.pool.restore(games, compiled.pool.snapshot(games))
        compiled.advance()
        plain.advance(games)
        for change in compiled.differences(plain, games, rtol=1e-5, atol=1e-6):
            raise Broken(
                f"Compiled against plain, {change}. Look for an integer that overflows, or an "
                "unsigned one that goes below zero."
            )
        if time.monotonic() > deadline:
            return


def _check_observations(values: np.ndarray, declared: Observation) -> None:
    for name in values.dtype.names or ():
        _check_observations(values[name], Observation(()))
    if values.dtype.names:
        return
    is_inside = np.isfinite(values) & (values >= declared.low) & (values <= declared.high)
    if not is_inside.all():
        first = tuple(np.argwhere(~is_inside)[0].tolist())
        raise Broken(
            f"The observation holds {values[first]} at {list(first[1:])}, which is not finite or "
            "lies outside the low and high that it declares."
        )


def _check_entities(seen: np.ndarray, legal: np.ndarray, role: Role) -> None:
    for declared in role.observation.sets:
        if misfit := declared.misfit(seen[declared.name]):
            raise Broken(f"In the observation, {misfit}.")
    for leaf in role.action.dangling(seen, legal) if isinstance(role.action, ActionTree) else ():
        raise Broken(f"The mask lets {leaf} point at a row of its roster that is not present.")


RULE_CHECKS = (
    rules_run,
    episodes_end,
    scratch_carries_nothing,
    snapshots_are_whole,
    chance_is_declared,
    turns_are_declared,
    it_can_be_drawn,
    plain_python_agrees,
)
