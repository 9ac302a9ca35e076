"""MiniRTS as a game: its options and roles."""

from dataclasses import dataclass
from typing import Annotated

from playout.common.errors import PlayoutError
from playout.common.options import NonNegative, Range, defaults_of
from playout.games.facts import Rules
from playout.games.layout import Role
from playout.games.players import Player, Players, parse_players
from playout.games.rts.action_sets import one_of
from playout.games.rts.game import EvenRTSGame
from playout.games.rts.mini import scripts
from playout.games.rts.mini.commands import VOCABULARY
from playout.games.rts.mini.features import FEATURES, observe_features
from playout.games.rts.mini.planes import PlaneOptions, observe_planes
from playout.games.rts.mini.rules import RULEBOOK
from playout.games.rts.mini.scripts import EVEN_MIX, NO_MIX
from playout.games.rts.mini.tables import CONFIG, SCRATCH, UNIT_TYPES, Action, state_fields

_STRATEGIC = one_of(Action)
_SCRIPTS = {"AI_SIMPLE": scripts.simple, "AI_HIT_AND_RUN": scripts.hit_and_run}


@dataclass(frozen=True, kw_only=True)
class MiniRTS(PlaneOptions, EvenRTSGame):
    """Gather, build an army and destroy the enemy base."""

    players: Players = "type=AI_NN,fs=50;type=AI_SIMPLE,fs=20"
    """The two players, split by ';'. Keys: type, fs, fow, name, load, backup, start, decay."""
    simple_ratio: Annotated[float, Range(NO_MIX, 100)] = NO_MIX
    """Unless -1, the scripts are AI_SIMPLE in this per cent of episodes, else AI_HIT_AND_RUN."""
    ratio_change: Annotated[float, Range(-100, 100)] = 0
    """Is added to a game's simple_ratio after each of its episodes, until that reaches 50."""
    material_reward: NonNegative = 0.0
    """A reward at each decision for each unit of cost by which the player's lead has grown."""

    scripts = _SCRIPTS
    unit_types = UNIT_TYPES
    vocabulary = VOCABULARY
    curricula = ("simple_ratio", "ratio_change", "material_reward")
    quoted = ("units", "max_unit_cmd", "attach_complete_info", *curricula)
    search_defaults = (
        "see_hidden=true,opponent=AI_SIMPLE,simulations=100,playout=AI_HIT_AND_RUN,discount=0.995"
    )

    def describe(self) -> Rules:
        self._check_mix()
        if all(player.observation != "planes" for player in self._seated_settings()):
            for name, usual in defaults_of(PlaneOptions).items():
                if getattr(self, name) != usual:
                    raise PlayoutError(
                        f"{name} and observation=features do not go together: it is an "
                        "option of observation=planes."
                    )
        return self._rules(
            RULEBOOK,
            state_fields(remembers=self.remembers),
            CONFIG,
            {name: getattr(self, name) for name in self.curricula}
            | {"planes": self.plane_layout()},
            scratch=SCRATCH,
            has_hidden_information=True,
            shuffles_seats=self.shuffle_player,
        )

    def check_unscheduled(self) -> None:
        super().check_unscheduled()
        if self.ratio_change:
            raise PlayoutError(
                "ratio_change and an evaluation do not go together: the mix would follow num_games."
            )

    def check_named_opponents(self, user: str) -> None:
        if self.simple_ratio != NO_MIX:
            raise PlayoutError(
                f"simple_ratio and {user} do not go together: the scripts would not play as named."
            )

    def options_seen_by(self, player: Player) -> tuple[str, ...]:
        return ("feature_type",) if self.settings(player).observation == "planes" else ()

    def _plain_role(self, seat: int, observation: str) -> Role:
        if observation == "planes":
            return Role(self.planes(), _STRATEGIC, observe_planes)
        return Role(FEATURES, _STRATEGIC, observe_features)

    def _check_mix(self) -> None:
        ratio, change = self.simple_ratio, self.ratio_change
        if NO_MIX < ratio < 0:
            raise PlayoutError(f"simple_ratio must be -1, or from 0 to 100, not {ratio}.")
        types = {player.type for player in parse_players(self.players)}
        if ratio != NO_MIX and not types & _SCRIPTS.keys():
            raise PlayoutError(
                f"simple_ratio has no effect, as players has no {' or '.join(_SCRIPTS)}."
            )
        if change and (ratio == NO_MIX or change * (EVEN_MIX - ratio) <= 0):
            raise PlayoutError(
                f"ratio_change={change:g} and simple_ratio={ratio:g} do not go together: the "
                "change must move the ratio toward 50."
            )
