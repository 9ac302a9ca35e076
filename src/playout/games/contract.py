"""What a game declares. A game object is its options; everything else follows from them."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from playout.common import plugins
from playout.common.errors import PlayoutError, unknown
from playout.common.options import Options, defaults_of, option_types
from playout.games import opening
from playout.games.canvas import Canvas
from playout.games.facts import Facts, Rules
from playout.games.layout import Discrete, Role
from playout.games.opening import Opening
from playout.games.players import (
    AI_MCTS,
    AI_NN,
    AI_RANDOM,
    AI_REDUCED_MCTS,
    Player,
    Players,
    PlayerSettings,
    format_players,
    numeric_settings,
    parse_players,
    typed_settings,
)
from playout.games.records import record
from playout.games.seats import full_state
from playout.games.stamps import Picture
from playout.games.symmetry import Symmetries


class SeatCountError(PlayoutError):
    def __init__(self, title: str, seats: int, players: int) -> None:
        super().__init__(
            f"{title} has {seats} seat(s), but {players} players were given. Give one for each "
            "seat, or one for all."
        )
        self.seats = seats


@dataclass(frozen=True, kw_only=True)
class Game(Options, ABC):
    """A game and its options."""

    players: Players = "type=AI_NN"
    """One player for each seat, or one for all, split by ';': type=AI_NN;type=AI_RANDOM."""

    name: ClassVar[str] = ""
    """What `make` takes, where that is not where the class is defined."""
    pool: ClassVar[str]
    """The pool that runs this kind of game, as `module:Class`."""
    gpu_pool: ClassVar[str] = ""
    """The one that runs it on a GPU, if any can."""
    player_settings: ClassVar[type[PlayerSettings]] = PlayerSettings
    agents: ClassVar[dict[str, str]] = {AI_REDUCED_MCTS: "playout.search.latent:LatentSearchPlayer"}
    """Player types that are agents (see `playout.pools.agents`), as `module:Class`."""
    locations: ClassVar[tuple[str, ...]] = ()
    """Options that say only where a file lies, which a run does not hold anyone to."""
    curricula: ClassVar[tuple[str, ...]] = ()
    """Options that only help a learner. Whatever loads a run does so without them."""
    command_defaults: ClassVar[Mapping[str, Any]] = {}
    """Defaults of `eval`, `bench` and `check`, for a game that is too slow for the usual ones."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.lineup()

    def __getstate__(self) -> dict[str, Any]:
        """The facts may hold rules that are closures, so a copy works them out again."""
        return {name: value for name, value in vars(self).items() if name != "facts"}

    def _checked(self, name: str, annotation: Any) -> Any:
        # Players may be objects even where a subclass annotates its default as text.
        return self.players if name == "players" else super()._checked(name, annotation)

    @abstractmethod
    def describe(self) -> Facts: ...

    @property
    def title(self) -> str:
        """Names the game in messages, and tells a checkpoint of it from one of another game."""
        return type(self).__name__

    @property
    def fixed_count(self) -> int | None:
        """How many games there must be, where each was given separately."""
        return None

    @property
    def differs_by_id(self) -> bool:
        """Whether a game's number can decide more than its chance."""
        return False

    @property
    def protocol(self) -> Mapping[str, Any]:
        """The values in force, where a preset fills in options. A run stores them."""
        return {}

    def for_training(self) -> "Game":
        """Return the game without whatever is meant for evaluation only."""
        return self

    def without_curricula(self) -> "Game":
        """Return the game that a network is judged in, after it has trained in this one."""
        usual = {name: defaults_of(self)[name] for name in self.curricula}
        players = [player.without(self.opening_keys()) for player in self.lineup()]
        is_same = players == list(self.lineup()) and usual.items() <= vars(self).items()
        return self if is_same else dataclasses.replace(self, players=players, **usual)

    def check_unscheduled(self) -> None:
        """Raise if play depends on how many episodes a game has had, as no evaluation's may."""
        for player in self.lineup():
            if self.opening(player).backup:
                raise PlayoutError(
                    "backup and an evaluation do not go together: an opening follows the episodes "
                    "that a game has played, and the first has none."
                )

    def check_named_opponents(self, user: str) -> None:
        """Raise if a script may play otherwise than its type says, where `user` goes by that."""
        return

    @classmethod
    def opening_keys(cls) -> frozenset[str]:
        """Return the player keys that describe a scripted opening, if this game can have one."""
        return frozenset()

    @functools.cached_property
    def facts(self) -> Facts:
        facts = self.describe()
        if not isinstance(facts, Facts):
            raise PlayoutError(
                f"{self.title}.describe must return playout.Rules(...), not {facts!r}."
            )
        return facts

    def lineup(self, players: Players | Player | None = None) -> tuple[Player, ...]:
        """Return `players`, by default the game's own, checked and named."""
        parsed = parse_players(self.players if players is None else players)
        seats = self.facts.seats
        if self.facts.seats_by_population:
            if self.facts.populations % len(parsed):
                raise PlayoutError(
                    f"{self.title} has {self.facts.populations} population(s), which "
                    f"{len(parsed)} players cannot share equally."
                )
        elif len(parsed) not in (1, seats):
            raise SeatCountError(self.title, seats, len(parsed))
        return tuple(
            self.checked_player(player).replace(name=player.name or f"player{position}")
            for position, player in enumerate(parsed)
        )

    def settings(self, player: Player) -> Any:
        """Return the settings that are the game's. A built-in agent also has keys of its own."""
        if player.type in self.agents:
            player = player.with_only(option_types(self.player_settings))
        return typed_settings(player.without(self.opening_keys()), self.player_settings)

    def recast(self, player: Player, player_type: str) -> Player:
        """Return a player of another type that the game treats alike, without an agent's keys."""
        kept = player.with_only({*option_types(self.player_settings), *self.opening_keys()})
        return kept.replace(type=player_type, load="")

    def opening(self, player: Player) -> Opening:
        return typed_settings(player.with_only(self.opening_keys()), Opening)

    def role_of(self, seat: int, player: Player) -> Role:
        role = self.facts.role
        return role if isinstance(role, Role) else role(seat, self.settings(player))

    def seatings(self) -> list[tuple[Player, ...]]:
        """Return the lineup in each rotation of the seats; as it is, if the seats differ."""
        lineup, seats = self.lineup(), range(self.facts.seats)
        if any(len({self.role_of(seat, player) for seat in seats}) > 1 for player in lineup):
            return [lineup]
        return [lineup[-turn:] + lineup[:-turn] for turn in range(len(lineup))]

    def options_seen_by(self, player: Player) -> tuple[str, ...]:
        """Return the options that change what a player's observation means, but not its shape."""
        return ()

    def is_script(self, player: Player) -> bool:
        """Whether `player` is played inside the pool, so that nobody else is asked."""
        return player.type == AI_RANDOM or player.type in self.facts.scripts

    def player_types(self) -> list[str]:
        return [AI_NN, AI_RANDOM, *self.facts.scripts, *self.agents]

    def check_player(self, settings: Any) -> None:
        """Raise if a player with these settings cannot play under this game's options."""
        return

    def checked_player(self, player: Player) -> Player:
        """Return `player` with its settings in their proper types, or raise."""
        if player.type not in self.player_types() and ":" not in player.type:
            raise unknown("player type", player.type, self.player_types())
        if {",", ";"} & set(player.type + player.name):
            raise PlayoutError(f"In the player '{player}': a type or name cannot hold ',' or ';'.")
        if player.type in self.agents:
            agent = plugins.find("player type", player.type, self.agents)
            player = agent.checked(self, player) if hasattr(agent, "checked") else player
        if player.load and not player.needs_network:
            raise PlayoutError(
                f"In the player '{player}': only {AI_NN}, or a search whose leaves go to a "
                "network, can load a checkpoint."
            )
        if player.with_only(self.opening_keys()).settings:
            player = self._with_checked_opening(opening.with_args_as_keys(player))
        settings = self.settings(player)
        self.check_player(settings)
        own = player.with_only(option_types(self.player_settings)).settings
        return player.replace(**{key: getattr(settings, key) for key, _ in own})

    def _with_checked_opening(self, player: Player) -> Player:
        given, scripts = self.opening(player), [AI_RANDOM, *self.facts.scripts]
        if given.backup and given.backup not in scripts:
            raise unknown("backup script", given.backup, scripts)
        if given.backup and self.facts.populations:
            raise PlayoutError(f"backup needs a seat that lasts an episode; {self.title} has none.")
        keys = player.with_only(self.opening_keys()).settings
        return player.replace(**{key: getattr(given, key) for key, _ in keys})

    def name_action(self, role: Role, action: Sequence[Any]) -> str | None:
        """Return what replays call an action, if not the role's names. "" leaves it unlisted."""
        return None

    def symmetries(self) -> Symmetries | None:
        """Return the ways to turn the board, which self-play uses to multiply its data."""
        return None

    @classmethod
    def handed_on(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of a run's game options that are the defaults where it is loaded."""
        players = [one.without(cls.opening_keys()) for one in parse_players(options["players"])]
        dropped = {*cls.locations, *cls.curricula}
        kept = {name: value for name, value in options.items() if name not in dropped}
        return kept | {"players": format_players(players)}


@dataclass(frozen=True, kw_only=True)
class CompiledGame(Game):
    """A game written as rule functions over one record. Subclass it and write `describe`."""

    pool = "playout.pools.compiled:CompiledPool"
    gpu_pool = "playout.pools.cuda.parity:open_checked"
    agents = {AI_MCTS: "playout.search.player:SearchPlayer"} | Game.agents
    search_defaults: ClassVar[str] = ""
    """Keys that an AI_MCTS has unless it gives others, as in `playout=AI_LIGHT`."""

    @abstractmethod
    def describe(self) -> Rules: ...

    @classmethod
    def opening_keys(cls) -> frozenset[str]:
        are_taken = opening.KEYS & option_types(cls.player_settings).keys()
        return frozenset() if are_taken else opening.KEYS

    def draw(self, state: Any, canvas: Canvas) -> None:
        """Describe a picture of `state`. A game that overrides this can be rendered."""
        picture = self.describe_picture()
        if picture is None:
            raise PlayoutError(f"{self.title} has no picture: give it a `draw(state, canvas)`.")
        picture.draw(state, self.rules.config, canvas)

    def describe_picture(self) -> Picture | None:
        """Override this in place of `draw` where Python is too slow for the game's replays."""
        return None

    @property
    def draws_itself(self) -> bool:
        return type(self).draw is not CompiledGame.draw

    @property
    def rules(self) -> Rules:
        assert isinstance(self.facts, Rules)
        return self.facts

    @property
    def state_dtype(self) -> np.dtype:
        """The game's record, with the fields that Playout adds."""
        action = self.role_of(0, self.lineup()[0]).action
        action = Discrete(1) if self.rules.most_choices else action
        return full_state(
            self.rules.state,
            seats=self.rules.seats,
            action=np.dtype((action.dtype, action.shape)),
            player=record(**numeric_settings(self.player_settings) or {"unused": bool}),
            most_choices=self.rules.most_choices,
        )
