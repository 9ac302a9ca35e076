"""MiniRTS as a game: when players decide, and when it ends."""

from dataclasses import dataclass
from typing import Annotated, Literal

from playout.common.errors import PlayoutError
from playout.common.options import Range
from playout.games.canvas import Canvas
from playout.games.contract import CompiledGame, Rules
from playout.games.layout import Discrete, Role
from playout.games.players import Players, PlayerSettings
from playout.games.records import filled
from playout.games.rts.engine import is_jammed, play_tick
from playout.games.rts.fog import look_around
from playout.games.rts.mini import picture, scripts
from playout.games.rts.mini.features import FEATURES, observe_features
from playout.games.rts.mini.planes import PLANES, observe_planes
from playout.games.rts.mini.setup import SETUP_TICK, set_up
from playout.games.rts.mini.strategy import decide, flags_of
from playout.games.rts.mini.tables import ACTIONS, CONFIG, SCRATCH, STATE, UNIT_TYPES, Action, Kind
from playout.games.rts.space import file_bodies
from playout.games.rts.world import NONE, SIDES, oldest
from playout.games.rule import Record, rule
from playout.games.seats import ask, finish, truncate, win

Ticks = Annotated[int, Range(1, 1_000_000)]

_STRATEGIC = Discrete(ACTIONS, names=tuple(action.name for action in Action))
ROLES = {
    "features": Role(FEATURES, _STRATEGIC, observe_features),
    "planes": Role(PLANES, _STRATEGIC, observe_planes),
}


@rule
def start(state: Record, config: Record, scratch: Record) -> None:
    set_up(state, config, scratch)
    state.tick = next_decision(state)  # Nothing moves before the first order.
    ask_those_due(state, config)


@rule
def step(state: Record, config: Record, scratch: Record) -> None:
    """Issue the players' decisions, then play ticks until the next decision or the end."""
    file_bodies(state, scratch)
    for side in range(SIDES):
        if state.seats[side].acted:
            decide(state, config, scratch, side, flags_of(state.seats[side].action))
    until = next_decision(state)
    while state.tick < until:
        if play_tick(state, config, scratch):
            judge(state)
        state.time = state.tick
        if not state.ending and is_jammed(state):
            finish(state)
        elif not state.ending and state.tick >= config.max_tick:
            truncate(state)
        if state.ending:
            return
        state.tick += 1
    ask_those_due(state, config)


@rule(inline=True)
def judge(state: Record) -> None:
    """The only side with a base wins. If both bases fall in one tick, the clock runs out."""
    first_stands = oldest(state, 0, Kind.BASE) != NONE
    second_stands = oldest(state, 1, Kind.BASE) != NONE
    if first_stands != second_stands:
        win(state, 0 if first_stands else 1)


@rule(inline=True)
def next_decision(state: Record) -> int:
    first, second = state.seats[0].player.fs, state.seats[1].player.fs
    return min(next_multiple(state.tick, first), next_multiple(state.tick, second))


@rule(inline=True)
def next_multiple(tick: int, frame_skip: int) -> int:
    return (tick // frame_skip + 1) * frame_skip


@rule(inline=True)
def ask_those_due(state: Record, config: Record) -> None:
    for side in range(SIDES):
        if state.tick % state.seats[side].player.fs == 0:
            look_around(state, config, side)
            ask(state, side)


@dataclass(frozen=True, kw_only=True)
class MiniRTSPlayer(PlayerSettings):
    fs: Ticks = 1
    """Frame skip: ticks from one decision to the next."""
    fow: bool = True
    """Fog of war. Without it the observation shows every unit; nothing else changes."""
    observation: Literal["game", "features", "planes"] = "game"
    """This player's observation, where it is not the game's."""


@dataclass(frozen=True, kw_only=True)
class MiniRTS(CompiledGame):
    """Gather, build an army and destroy the enemy base, by nine strategic actions."""

    players: Players = "type=AI_NN,fs=50;type=AI_SIMPLE,fs=20"
    """The two players, split by ';'. Keys: type, fs, fow, observation, name, load."""
    max_tick: Ticks = 30_000
    """A game that reaches this tick is truncated, and counts as a draw."""
    observation: Literal["features", "planes"] = "features"
    """A compact vector of counts and distances, or ELF's 22 x 20 x 20 planes."""

    player_settings = MiniRTSPlayer
    search_defaults = "see_hidden=true,opponent=AI_SIMPLE,simulations=100"

    def describe(self) -> Rules:
        return Rules(
            state=STATE,
            config=filled(CONFIG, max_tick=self.max_tick, types=list(UNIT_TYPES.values())),
            scratch=SCRATCH,
            start=start,
            step=step,
            role=self._role,
            seats=SIDES,
            scripts={"AI_SIMPLE": scripts.simple, "AI_HIT_AND_RUN": scripts.hit_and_run},
            has_winner=True,
            has_chance=True,
            has_hidden_information=True,
            time_unit="ticks",
        )

    def draw(self, state: Record, canvas: Canvas) -> None:
        picture.draw(state, canvas)

    def check_player(self, settings: MiniRTSPlayer) -> None:
        first_decision = next_multiple(SETUP_TICK, settings.fs)
        if first_decision > self.max_tick:
            raise PlayoutError(
                f"A player with fs={settings.fs} first decides at tick {first_decision}, which is "
                f"after max_tick={self.max_tick}."
            )

    def _role(self, seat: int, settings: MiniRTSPlayer) -> Role:
        return ROLES[self.observation if settings.observation == "game" else settings.observation]
