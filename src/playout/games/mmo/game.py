"""The survival world as a game. Seat i belongs to population i modulo their number."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from playout.common.errors import PlayoutError
from playout.common.options import NonNegative, Range
from playout.games.contract import CompiledGame
from playout.games.facts import Rules
from playout.games.layout import Role
from playout.games.mmo import picture, scripts, sight, tick
from playout.games.mmo.world import MAX_AGENTS, MAX_POPULATIONS, SCRATCH, config_of, state_of
from playout.games.players import Players, PlayerSettings, parse_players
from playout.games.records import record
from playout.games.stamps import Picture


@dataclass(frozen=True, kw_only=True)
class MmoPlayer(PlayerSettings):
    attacks: bool = True
    """If false, the player only moves: its attack branch has the one leaf `none`."""
    policy: Annotated[int, Range(-1, MAX_POPULATIONS - 1)] = -1
    """In an evaluation: which policy of a run of several populations plays. -1 uses them all."""


@dataclass(frozen=True, kw_only=True)
class MMO(CompiledGame):
    """Forage, fight and stay alive, in a world where agents are born and die."""

    players: Players = "type=AI_NN"
    """One player for all populations, or one for each, split by ';'."""
    ruleset: Literal["classic", "skills"] = "classic"
    """Fixed bars and damage, or ones that grow with practice."""
    cap: Annotated[int, Range(1, MAX_AGENTS)] = 128
    """The most agents alive in a world. Each population has an equal share."""
    populations: Annotated[int, Range(1, MAX_POPULATIONS)] | None = None
    """By default, one for each player."""
    spawn_rate: Annotated[float, Range(0.001, MAX_AGENTS)] = 1.0
    """Attempts to spawn in each tick; 0.25 is one in every fourth."""
    max_tick: Annotated[int, Range(1, 10**9)] = 2000
    """A world ends after this many ticks, and its survivors' lives are truncated at their age."""
    map: Annotated[int, Range(-1, 2**62)] = -1
    """The number of the one map that all worlds have; -1 draws a new map for each."""
    waste_penalty: NonNegative = 0.0
    """With `shaped`, the reward lost for each unit of a meal that does not fit in the food bar."""
    shaped: bool = False
    """Charge waste_penalty. Training does so by itself; an evaluation only if told."""

    player_settings = MmoPlayer
    agents: ClassVar[dict[str, str]] = {}
    command_defaults: ClassVar[Mapping[str, Any]] = {"num_eval": 16, "num_games": 16}

    @property
    def population_count(self) -> int:
        return self.populations or len(parse_players(self.players))

    def describe(self) -> Rules:
        populations = self.population_count
        if populations > min(self.cap, MAX_POPULATIONS):
            raise PlayoutError(
                f"{populations} populations do not fit: there can be at most {MAX_POPULATIONS}, "
                f"and each needs one of the cap's {self.cap} seats."
            )
        options = {name: getattr(self, name) for name in ("spawn_rate", "max_tick", "map")}
        options["waste_penalty"] = self.waste_penalty * self.shaped
        return Rules(
            state=state_of(self.cap, populations),
            config=config_of(self.ruleset, **options),
            scratch=SCRATCH,
            start=tick.start,
            step=tick.step,
            notes=record(explored="i4"),
            note=tick.note,
            role=self._role,
            scripts={"AI_FORAGER": scripts.forager, "AI_FIGHTER": scripts.fighter},
            seats=self.cap,
            populations=populations,
            seats_by_population=True,
            has_chance=True,
            has_hidden_information=True,
            most_decisions=self.max_tick,
            time_unit="ticks",
        )

    def for_training(self) -> "MMO":
        return dataclasses.replace(self, shaped=True)

    @classmethod
    def handed_on(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        return super().handed_on(options) | {"shaped": False}

    def describe_picture(self) -> Picture:
        return picture.picture_of(self.cap, self.population_count)

    def _role(self, seat: int, settings: MmoPlayer) -> Role:
        return sight.role_of(self.ruleset, settings.attacks)
