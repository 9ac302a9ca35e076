"""Tower Defense as a game: its options and roles."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from playout.common.errors import PlayoutError
from playout.games.facts import Rules
from playout.games.layout import Discrete, Observation, Role
from playout.games.players import Player, Players
from playout.games.rts.action_sets import one_of
from playout.games.rts.clock import Rule
from playout.games.rts.game import RTSGame, RTSPlayer, Ticks
from playout.games.rts.tower import observations, rules
from playout.games.rts.tower.scenery import SCENERY
from playout.games.rts.tower.tables import (
    CONFIG,
    DEFENDER,
    INVADER,
    SCRATCH,
    STATE_FIELDS,
    UNIT_TYPES,
    Assault,
)
from playout.games.rts.world import CELLS, SIZE

_ACTIONS = {
    DEFENDER: Discrete(CELLS, names=tuple(f"{a // SIZE},{a % SIZE}" for a in range(CELLS))),
    INVADER: one_of(Assault),
}
_OBSERVATIONS: dict[str, tuple[Observation, Rule]] = {
    "features": (observations.FEATURES, observations.observe_features),
    "planes": (observations.PLANES, observations.observe_planes),
}
_SCRIPTS = {"AI_TD_SIMPLE": rules.simple_defender, "AI_TD_BUILT_IN": rules.built_in}
_SEATS = {"AI_TD_SIMPLE": DEFENDER, "AI_TD_BUILT_IN": INVADER}


@dataclass(frozen=True, kw_only=True)
class TowerDefense(RTSGame):
    """Build towers on the walls of a maze, and keep ever larger waves from the base."""

    players: Players = "type=AI_NN,fs=50;type=AI_TD_BUILT_IN,fs=50"
    """The defender, then the attacker. Keys: type, fs, name, load, backup, start, decay."""
    max_tick: Ticks = 3000
    """The defender wins if its base stands at this tick."""

    scripts = _SCRIPTS
    unit_types = UNIT_TYPES
    scenery = SCENERY
    learner_alias = "AI_TD_NN"
    quoted = ("units", "max_tick")
    # Ticks grow dearer as a game goes on, so a timing has to hold whole games.
    command_defaults: ClassVar[Mapping[str, Any]] = {"num_games": 128}
    search_defaults = "opponent=AI_TD_BUILT_IN,simulations=100"

    def describe(self) -> Rules:
        if any(_stacks_features(one) for one in self._seated_settings()):
            raise PlayoutError(
                "num_frames_in_state and observation=features do not go together in "
                f"{self.title}, whose features are not one array. Use observation=planes."
            )
        return self._rules(rules.RULEBOOK, STATE_FIELDS, CONFIG, {}, scratch=SCRATCH)

    def lineup(self, players: Players | Player | None = None) -> tuple[Player, ...]:
        lineup = super().lineup(players)
        for seat in (DEFENDER, INVADER):
            player = lineup[seat % len(lineup)]
            keys = dict(player.settings)
            own = (player.type, keys.get("backup"), keys.get("playout"))
            for script, side in (*((one, seat) for one in own), (keys.get("opponent"), 1 - seat)):
                if _SEATS.get(str(script), side) != side:
                    raise PlayoutError(
                        f"In the player '{player}': {script} cannot play for the "
                        f"{('first', 'second')[side]} seat. In {self.title} the first defends and "
                        "the second attacks."
                    )
        return lineup

    def _plain_role(self, seat: int, observation: str) -> Role:
        layout, observe = _OBSERVATIONS[observation]
        return Role(layout, _ACTIONS[seat], observe)


def _stacks_features(settings: RTSPlayer) -> bool:
    return settings.num_frames_in_state > 1 and settings.observation == "features"
