"""The options and players that the RTS games share."""

import dataclasses
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.options import Range, defaults_of, option_types
from playout.games.contract import CompiledGame
from playout.games.facts import Rules
from playout.games.layout import Role
from playout.games.players import (
    AI_NN,
    Player,
    PlayerSettings,
    parse_players,
    typed_settings,
)
from playout.games.records import filled, record
from playout.games.rts import commands, history, picture
from playout.games.rts.action_sets import flags_of
from playout.games.rts.clock import Rule, Rulebook, next_multiple, start_and_step
from playout.games.rts.commands import Vocabulary
from playout.games.rts.unit_table import UnitTable, changed_types, checked_changes
from playout.games.rts.world import SIDES
from playout.games.stamps import Picture

Ticks = Annotated[int, Range(1, 1_000_000)]
MAX_FRAMES, MAX_COMMANDS = 32, 32
_LATEST_SETUP_TICK = 2


@dataclass(frozen=True, kw_only=True)
class RTSPlayer(PlayerSettings):
    """The last three keys give a player a value of its own in place of the game's."""

    fs: Ticks = 1
    """Frame skip: ticks from one decision to the next."""
    fow: bool = True
    """Fog of war. Without it the observation shows every unit; nothing else changes."""
    observation: Literal["game", "features", "planes"] = "game"
    num_frames_in_state: Annotated[int, Range(1, MAX_FRAMES)] = 1
    max_unit_cmd: Annotated[int, Range(0, MAX_COMMANDS)] = 0


@dataclass(frozen=True, kw_only=True)
class RTSGame(CompiledGame):
    max_tick: Ticks = 30_000
    """A game that reaches this tick is truncated, and counts as a draw."""
    observation: Literal["features", "planes"] = "features"
    """Compact counts and distances, or ELF's planes over the map."""
    num_frames_in_state: Annotated[int, Range(1, MAX_FRAMES)] = 1
    """This many of a player's latest observations are stacked, newest first."""
    units: str | Mapping[str, Any] = "{}"
    """Changes to the unit table, as JSON: '{"base": {"hp": 800}}'."""

    player_settings = RTSPlayer
    scripts: ClassVar[Mapping[str, Rule]]
    unit_types: ClassVar[UnitTable]
    vocabulary: ClassVar[Vocabulary | None] = None
    scenery: ClassVar[picture.Scenery] = picture.Scenery()
    learner_alias: ClassVar[str] = AI_NN
    """What ELF calls AI_NN in this game."""
    quoted: ClassVar[tuple[str, ...]] = ("units",)
    """Options that change the game itself, so that a result is quoted with them."""

    def _checked(self, name: str, annotation: Any) -> Any:
        if name == "units":
            return checked_changes(self.unit_types, self.units)
        return super()._checked(name, annotation)

    @abstractmethod
    def _plain_role(self, seat: int, observation: str) -> Role:
        """Return the role of a player who sees one frame and takes strategic actions."""

    def _rules(
        self,
        rulebook: Rulebook,
        state: Mapping[str, object],
        config: np.dtype,
        settings: Mapping[str, Any],
        **facts: Any,
    ) -> Rules:
        players = self._seated_settings()
        stackers = [one for one in players if one.num_frames_in_state > 1]
        if len({one.observation for one in stackers}) > 1:
            raise PlayoutError(
                "Players with num_frames_in_state above 1 must all have the same observation."
            )
        remember = history.remember_nothing
        if stackers:
            role = self._plain_role(0, stackers[0].observation)
            frames = max(one.num_frames_in_state for one in stackers)
            state = {**state, **history.history_fields(role, frames)}
            remember = history.rememberer(role)
        start, step = start_and_step(rulebook, remember)
        types = changed_types(self.unit_types, str(self.units))
        most_commands = max(1, *(one.max_unit_cmd for one in players))
        return Rules(
            state=record(**state),
            config=filled(config, max_tick=self.max_tick, types=types, **settings),
            start=start,
            step=step,
            role=self._role,
            seats=SIDES,
            scripts=self.scripts,
            most_choices=commands.CHOICES * most_commands * (self.vocabulary is not None),
            has_winner=True,
            has_chance=True,
            time_unit="ticks",
            **facts,
        )

    @property
    def protocol(self) -> Mapping[str, Any]:
        usual = defaults_of(self)
        return {name: vars(self)[name] for name in self.quoted if vars(self)[name] != usual[name]}

    def describe_picture(self) -> Picture:
        (units,), (shots,) = (self.rules.state[name].shape for name in ("units", "projectiles"))
        kinds = tuple(kind.name for kind in self.unit_types)
        return picture.picture_of(kinds, self.scenery, 2 * units + shots)

    def name_action(self, role: Role, action: Sequence[Any]) -> str | None:
        if self.vocabulary is None:
            return None
        if len(action) > 1:
            return self.vocabulary.text(action)
        names, flags = self._plain_role(0, "features").action.names, flags_of(action[0])  # type: ignore[union-attr]
        return ", ".join(name for bit, name in enumerate(names) if flags >> bit & 1) or names[0]

    def settings(self, player: Player) -> RTSPlayer:
        return self._with_our_values(player, super().settings(player))

    def checked_player(self, player: Player) -> Player:
        is_alias = player.type == self.learner_alias
        return super().checked_player(player.replace(type=AI_NN) if is_alias else player)

    def check_player(self, settings: RTSPlayer) -> None:
        first_decision = next_multiple(_LATEST_SETUP_TICK, settings.fs)
        if first_decision > self.max_tick:
            raise PlayoutError(
                f"A player with fs={settings.fs} first decides at tick {first_decision}, which is "
                f"after max_tick={self.max_tick}."
            )
        if settings.max_unit_cmd and self.vocabulary is None:
            raise PlayoutError(f"max_unit_cmd is not for {self.title}, which has no unit commands.")

    def _seated_settings(self) -> list[RTSPlayer]:
        """The rules' layout depends on these, so they cannot wait for `lineup`."""
        own = option_types(RTSPlayer)
        return [
            self._with_our_values(player, typed_settings(player.with_only(own), RTSPlayer))
            for player in parse_players(self.players)
        ]

    def _with_our_values(self, player: Player, settings: RTSPlayer) -> RTSPlayer:
        given = {key for key, value in player.settings if value != "game"}
        ours = {name: vars(self)[name] for name in option_types(RTSPlayer) if name in vars(self)}
        ours = {name: value for name, value in ours.items() if name not in given}
        if player.type in self.scripts:  # Nobody would read its frames.
            ours["num_frames_in_state"] = 1
        return dataclasses.replace(settings, **ours)

    def _role(self, seat: int, settings: RTSPlayer) -> Role:
        role = self._plain_role(seat, settings.observation)
        if settings.num_frames_in_state > 1:
            role = history.stacked(role, settings.num_frames_in_state)
        if settings.max_unit_cmd and self.vocabulary is not None:
            role = commands.commanding(role, self.vocabulary, settings.max_unit_cmd)
        return role


@dataclass(frozen=True, kw_only=True)
class EvenRTSGame(RTSGame):
    """A game whose two sides are alike, and have units that move."""

    max_unit_cmd: Annotated[int, Range(0, MAX_COMMANDS)] = 0
    """Above 0, a decision is this many commands to single units, and nothing is automatic."""
    shuffle_player: bool = False
    """Draw the seats afresh for each episode."""
