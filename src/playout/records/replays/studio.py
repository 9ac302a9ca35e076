"""Turns what was noted of a pool's game into a replay, by playing it again."""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.games import registry
from playout.games.contract import CompiledGame, Game
from playout.games.layout import Unchecked
from playout.games.outside.game import PythonGame
from playout.games.seats import NOBODY
from playout.pools.compiled import CompiledPool
from playout.pools.pool import Pool
from playout.records.replays.cameras import StateCamera, camera_for
from playout.records.replays.compiled_shadow import CompiledShadow
from playout.records.replays.film import Film, Table
from playout.records.replays.notebook import Notes
from playout.records.replays.observed import observed_film
from playout.records.replays.origins import stand_in, stored_options
from playout.records.replays.outcomes import difference, result_text
from playout.records.replays.outside_shadow import OutsideShadow, filmable, pace_of
from playout.records.replays.performance import Performance, decisions_of
from playout.records.replays.replay import About, Origin, Replay
from playout.records.replays.tape import width_of

_SHOWS_OBSERVATIONS = "These frames show the observations, one for each decision. "
_MISSES_SCRIPTS = " The moves of AI_RANDOM are not listed."
_MOST_CREWS = 4  # Each set of options needs its own, and `configure` can make any number.


class NotRepeated(PlayoutError):
    """A game went otherwise when it was played again."""


@dataclass(frozen=True)
class Take:
    """One episode of a pool."""

    game: Game
    """With the options that this episode had."""
    index: int
    episode: int
    seated: Sequence[int]
    length: int
    """A time that it did not outlast."""
    caption: str = ""


@dataclass
class _Stage:
    """What is made once for each set of options."""

    game: Game

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        return {"game": registry.name_of(type(self.game)), "options": stored_options(self.game)}

    @functools.cached_property
    def filmable(self) -> Game | None:
        return filmable(self.game)


class Studio:
    def __init__(self, pool: Pool, watched: int = 1) -> None:
        """It can film the first `watched` games of a pool that is not compiled."""
        self._pool, self._watched = pool, watched
        self._stages: dict[int, _Stage] = {}
        self._crews: dict[int, tuple[CompiledShadow, StateCamera]] = {}
        self._follower: OutsideShadow | None = None
        self._lost: dict[int, str] = {}  # By game: why it can no longer be followed.
        self._stand_ins: dict[int, str] = {}

    def close(self) -> None:
        for shadow, _ in self._crews.values():
            shadow.close()
        if self._follower is not None:
            self._follower.close()
        self._crews, self._follower = {}, None

    def origin(self, take: Take, notes: Notes | None = None) -> Origin:
        pool, numbers = self._pool, sorted(set(take.seated))
        for number in set(numbers) - self._stand_ins.keys():
            self._stand_ins[number] = str(stand_in(pool.game, pool.players[number]))
        return Origin(
            **self._stage(take.game).identity,
            seed=int(pool.seeds[take.index]),
            stream=int(pool.streams[take.index]),
            index=take.index,
            episode=take.episode,
            seated=tuple(take.seated),
            players=tuple(self._stand_ins[number] for number in numbers),
            length=take.length,
            resigned=NOBODY if notes is None else notes.resigned,
            seen=0 if notes is None else notes.seen,
        )

    def crew(self, game: Game) -> tuple[CompiledShadow, StateCamera]:
        """Return the shadow and the camera of a compiled game. The first call compiles them."""
        assert isinstance(game, CompiledGame) and isinstance(self._pool, CompiledPool)
        if id(game) not in self._crews:
            if len(self._crews) == _MOST_CREWS:
                self._crews.pop(next(iter(self._crews)))[0].close()
            shadow = CompiledShadow(game, debug=self._pool.options.debug)
            self._crews[id(game)] = shadow, camera_for(game, shadow.mode)
        return self._crews[id(game)]

    def finished(
        self, take: Take, notes: Notes, rows: np.ndarray, lives: Table, tape: Table | None
    ) -> Replay:
        """Return the replay of an episode that has ended. Without a `tape`, it cannot be played."""
        origin, texts = self.origin(take, notes), dict[str, str]()
        if isinstance(take.game, CompiledGame):
            assert tape is not None
            shadow, camera = self.crew(take.game)
            performance = shadow.play(origin, tape, camera)
            if cause := difference(performance, lives):
                raise NotRepeated(cause)
        else:
            performance, texts = self._follow(take, origin, notes, rows, lives, tape)
        if performance.length not in (0, origin.length):
            origin = dataclasses.replace(origin, length=performance.length)
        players = [self._pool.players[number] for number in take.seated]
        openers = [
            seat
            for seat, one in enumerate(players)
            if one.with_only(take.game.opening_keys()).settings and not take.game.is_script(one)
        ]
        decisions, names = decisions_of(take.game, performance, rows, origin.resigned, openers)
        length = performance.length or int(lives["length"].max())
        result = result_text(take.game, performance.film, lives, length, origin.resigned != NOBODY)
        about = self._about(take, result=result, **names, **texts)
        if tape is None:
            return Replay(about, performance.film, None, decisions, {}, lives)
        return Replay(about, performance.film, origin, decisions, tape, lives)

    def failed(self, take: Take, tape: Table, error: Exception) -> Replay | None:
        """Return the replay of an episode that failed; None if it does not fail a second time.

        A Python game is not played again here, as it may hang or take the process with it.
        """
        origin, texts = self.origin(take), {"result": "The game failed", "failure": str(error)}
        if not isinstance(take.game, CompiledGame):
            note = "A Python game that failed has no frames. `playout replay` repeats it."
            return Replay(self._about(take, note=note, **texts), Film.blank(), origin, tape=tape)
        debug = self._pool.options.debug
        with contextlib.closing(CompiledShadow(take.game, debug=debug)) as shadow:
            performance = shadow.play(origin, tape)
            if performance.failure is None:
                return None
            with contextlib.suppress(PlayoutError):  # A broken state may break its picture too.
                camera = camera_for(take.game, "plain" if debug else "checked")
                performance = shadow.play(origin, tape, camera)
        decisions, names = decisions_of(take.game, performance, None, NOBODY)
        return Replay(
            self._about(take, **texts, **names), performance.film, origin, decisions, tape
        )

    def _stage(self, game: Game) -> _Stage:
        return self._stages.setdefault(id(game), _Stage(game))

    def _follow(
        self,
        take: Take,
        origin: Origin,
        notes: Notes,
        rows: np.ndarray,
        lives: Table,
        tape: Table | None,
    ) -> tuple[Performance, dict[str, str]]:
        """Film a game that is not compiled; or, if that cannot be done, show what its seats saw."""
        game, shown = take.game, self._stage(take.game).filmable
        if shown is None:
            why_not = "The game neither takes render_mode='rgb_array' nor has a `draw`."
        elif tape is None:
            why_not = "The game cannot be played again."
        elif not (why_not := self._lost.get(take.index, "")):
            try:
                # A Python game is kept apart, as a second copy would share the first's globals.
                self._follower = self._follower or OutsideShadow(
                    shown, origin.seed, 0, self._watched, workers=int(isinstance(game, PythonGame))
                )
                performance = self._follower.play(origin, tape, films=True)
                # Atari is filmed in colour, which changes its observations and its fingerprints.
                seen = origin.seen if isinstance(game, PythonGame) else None
                cause = difference(performance, lives, seen, ignored=("fingerprint",))
            except PlayoutError as error:
                cause = str(error)
            if not cause:
                return performance, {}
            why_not = self._lost[take.index] = f"Played again to be filmed: {cause}."
        if any(game.is_script(self._pool.players[number]) for number in take.seated):
            why_not += _MISSES_SCRIPTS
        roles = [game.role_of(seat, self._pool.players[n]) for seat, n in enumerate(take.seated)]
        sizes = np.array([width_of(role) for role in roles])[rows["seat"]]
        film = observed_film(self._pool.roles[0].observation, notes.views, pace_of(game))
        moves = (np.arange(len(rows)), rows["seat"], rows["entity"], sizes, rows["action"])
        performance = Performance(roles, film, moves=[moves] if len(rows) else [])
        return performance, {"note": _SHOWS_OBSERVATIONS + why_not, "time_unit": "decisions"}

    def _about(self, take: Take, **texts: Any) -> About:
        facts, pool = take.game.facts, self._pool
        named = take.seated[: facts.populations] if facts.populations else take.seated
        return About(
            title=take.game.title,
            subtitle=f"Seed {pool.seeds[take.index]}, game {take.index}, episode {take.episode}"
            + f". {take.caption}" * bool(take.caption),
            players=tuple(str(pool.players[number]) for number in named),
            has_lives=facts.populations > 0,
            takes_turns=facts.takes_turns,
            **{"time_unit": facts.time_unit, **texts},
        )


def can_be_repeated(pool: Pool) -> bool:
    return not any(isinstance(role.action, Unchecked) for role in pool.roles)
