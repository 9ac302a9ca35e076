"""A Python environment as a Playout game. One instance is made, looked at and closed."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from playout.common import plugins
from playout.common.errors import GameError, PlayoutError
from playout.common.options import json_object
from playout.games.contract import Game
from playout.games.facts import Facts
from playout.games.layout import Role, Unchecked
from playout.games.outside.actions import ActionCodec
from playout.games.outside.drivers import Driver, SeatSpaces, open_driver
from playout.games.outside.simulator import Simulator
from playout.games.outside.spaces import observation_of
from playout.games.players import AI_NN, Player, Players

Source = Callable[..., Any]


@dataclass(frozen=True)
class Blueprint:
    title: str
    seats: tuple[SeatSpaces, ...]
    metadata: dict[str, Any]
    render_mode: str | None
    is_simulator: bool

    @functools.cached_property
    def roles(self) -> tuple[Role, ...]:
        return tuple(
            Role(
                observation_of(seat.observation),
                Unchecked() if seat.action is None else ActionCodec(seat.action).layout,
            )
            for seat in self.seats
        )


@dataclass(frozen=True, kw_only=True)
class PythonGame(Game):
    """A game written in ordinary Python, which runs in worker processes."""

    players: Players = ""
    """AI_NN or AI_RANDOM for each seat, split by ';'. By default AI_NN in all."""
    env_kwargs: str | Mapping[str, Any] = "{}"
    """Keyword arguments for the environment, as JSON: '{"max_episode_steps": 100}'."""

    pool = "playout.pools.python.pool:PythonPool"
    sources: ClassVar[tuple[Source, ...]]
    """What makes the games: one function or class for all, or one for each."""
    _blueprints: ClassVar[list[tuple[Any, Blueprint]]]

    @property
    def keywords(self) -> dict[str, Any]:
        return json_object("env_kwargs", self.env_kwargs)

    @property
    def title(self) -> str:
        return self.blueprint.title

    @property
    def protocol(self) -> Mapping[str, Any]:
        return self.keywords

    @property
    def fixed_count(self) -> int | None:
        return len(self.sources) if len(self.sources) > 1 else None

    @property
    def differs_by_id(self) -> bool:
        return self.fixed_count is not None or self.blueprint.is_simulator

    @functools.cached_property
    def blueprint(self) -> Blueprint:
        # Games are often copied with other players, and an environment can be slow to make.
        for keywords, blueprint in self._blueprints:
            if keywords is self.env_kwargs:
                return blueprint
        with self.specimen() as (driver, seats):
            metadata = dict(getattr(driver.env, "metadata", {}))
            found = Blueprint(
                driver.title,
                seats,
                metadata,
                getattr(driver.env, "render_mode", None),
                isinstance(driver.env, Simulator),
            )
        self._blueprints[:] = [(self.env_kwargs, found)]
        return found

    @contextlib.contextmanager
    def specimen(self) -> Iterator[tuple[Driver, tuple[SeatSpaces, ...]]]:
        keywords = self.keywords
        try:
            with contextlib.closing(
                open_driver(self.sources[0], keywords, game=0, seed=0)
            ) as driver:
                yield driver, driver.seat_spaces()
        except PlayoutError:
            raise
        except Exception as error:
            raise GameError(
                f"Game 0 of {self.name} cannot be made: {plugins.describe(error)}", 0
            ) from error

    def describe(self) -> Facts:
        roles = self.blueprint.roles
        return Facts(
            role=lambda seat, settings: roles[seat],
            seats=len(roles),
            has_winner=len(roles) == 2,
            has_chance=True,
        )

    def lineup(self, players: Players | Player | None = None) -> tuple[Player, ...]:
        named_by_seat = [Player(AI_NN, name=seat.name) for seat in self.blueprint.seats]
        return super().lineup((self.players or named_by_seat) if players is None else players)


def python_game(source: Source | Sequence[Source], name: str = "") -> type[PythonGame]:
    """Return the game class of a Simulator subclass, a function, or a list of either."""
    sources = tuple(source) if isinstance(source, Sequence) else (source,)
    if not sources or not all(map(callable, sources)):
        raise PlayoutError(
            "Expected a game's name, the result of playout.make, a Simulator subclass, or a "
            f"function that returns a new environment; not {source!r}."
        )
    maker = getattr(sources[0], "func", sources[0])
    name = name or plugins.name_of(maker if hasattr(maker, "__qualname__") else type(maker), {})
    members: dict[str, Any] = {
        "name": name,
        "sources": sources,
        "_blueprints": [],
        "__doc__": PythonGame.__doc__,
    }
    return type(PythonGame.__name__, (PythonGame,), members)


def gymnasium_game(env_id: str) -> type[PythonGame]:
    """Return the game class of `gym:ID`, or of `gym:module:ID` where a module registers it."""
    module, _, registered = env_id.rpartition(":")
    if module:
        plugins.find("module", f"{module}:__name__", {})
    try:
        spec = gymnasium.spec(registered)
    except gymnasium.error.Error as error:
        raise PlayoutError(f"Unknown game 'gym:{env_id}'. {error}") from error
    return python_game(functools.partial(gymnasium.make, portable(spec)), f"gym:{env_id}")


def portable(spec: EnvSpec) -> EnvSpec:
    """Return `spec` with a class in place of a name that only this process can look up."""
    if isinstance(spec.entry_point, str) and spec.entry_point.startswith(plugins.LOCAL_MODULES):
        creator: Any = load_env_creator(spec.entry_point)
        return dataclasses.replace(spec, entry_point=creator)
    return spec
