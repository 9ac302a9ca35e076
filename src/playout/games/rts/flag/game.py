"""Capture the Flag as a game: its options and roles."""

from dataclasses import dataclass
from typing import Annotated

from playout.common.errors import PlayoutError
from playout.common.options import NonNegative, Range
from playout.games.facts import Rules
from playout.games.layout import Role
from playout.games.players import Player, Players
from playout.games.rts.action_sets import one_of
from playout.games.rts.flag import observations, strategy
from playout.games.rts.flag.rules import RULEBOOK
from playout.games.rts.flag.scenery import SCENERY
from playout.games.rts.flag.tables import CONFIG, SCRATCH, STATE_FIELDS, UNIT_TYPES, Action
from playout.games.rts.game import EvenRTSGame

_STRATEGIC = one_of(Action)
_SCRIPTS = {"AI_FLAG_SIMPLE": strategy.simple}
_ROLES = {
    "features": Role(observations.FEATURES, _STRATEGIC, observations.observe_features),
    "planes": Role(observations.PLANES, _STRATEGIC, observations.observe_planes),
}


@dataclass(frozen=True, kw_only=True)
class CaptureFlag(EvenRTSGame):
    """Two teams of five race to carry a flag to their base five times."""

    players: Players = "type=AI_NN,fs=50;type=AI_FLAG_SIMPLE,fs=50"
    """The two players, split by ';'. Keys: type, fs, fow, name, load, backup, start, decay."""
    handicap_level: Annotated[int, Range(-4, 20)] = 0
    """The first player's first team has its speed, attack and health scaled by 1 + this / 5."""
    stall_penalty: NonNegative = 0.0
    """A cost for each tick beyond 400 that one athlete holds the flag, whoever's it is."""

    scripts = _SCRIPTS
    unit_types = UNIT_TYPES
    vocabulary = strategy.VOCABULARY
    scenery = SCENERY
    learner_alias = "AI_FLAG_NN"
    curricula = ("stall_penalty",)
    quoted = ("units", "max_unit_cmd", "handicap_level", *curricula)
    search_defaults = "see_hidden=true,opponent=AI_FLAG_SIMPLE,simulations=100"

    def describe(self) -> Rules:
        if self.handicap_level and self.shuffle_player:
            raise PlayoutError(
                "handicap_level and shuffle_player do not go together: the handicap belongs to the "
                "first seat."
            )
        return self._rules(
            RULEBOOK,
            STATE_FIELDS,
            CONFIG,
            {"handicap_level": self.handicap_level, "stall_penalty": self.stall_penalty},
            scratch=SCRATCH,
            has_hidden_information=True,
            shuffles_seats=self.shuffle_player,
        )

    def seatings(self) -> list[tuple[Player, ...]]:
        """With a handicap the seats differ, so the first-named player keeps the first."""
        return [self.lineup()] if self.handicap_level else super().seatings()

    def _plain_role(self, seat: int, observation: str) -> Role:
        return _ROLES[observation]
