"""Go as a game. Seat 0 is Black."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.options import Fraction, Range, option_types
from playout.games.contract import CompiledGame
from playout.games.facts import Rules
from playout.games.go import heavy, instinct, picture, planes
from playout.games.go.board import (
    BLACK,
    LARGEST,
    MAX_MOVES,
    SMALLEST,
    clear_board,
    place_stone,
    point_of,
    state_of,
)
from playout.games.go.laws import (
    CONFIG,
    MAX_HANDICAP,
    SCRATCH,
    Ko,
    black_lead,
    legal,
    make_move,
    remember_position,
)
from playout.games.go.notation import handicap_actions, vertex_of
from playout.games.layout import Discrete, Observation, Role
from playout.games.players import AI_NN, Player, Players, PlayerSettings
from playout.games.records import filled
from playout.games.rule import Record, rule
from playout.games.seats import ask, finish, win
from playout.games.stamps import Picture
from playout.games.symmetry import Symmetries

OBSERVATIONS: dict[str, tuple[int, str, Any]] = {
    "agz": (planes.AGZ_PLANES, "u1", planes.observe_agz),
    "darkforest": (planes.DARKFOREST_PLANES, "f4", planes.observe_darkforest),
    "tactics": (planes.TACTICS_PLANES, "u1", planes.observe_tactics),
}


@rule
def start(state: Record, config: Record) -> None:
    clear_board(state)
    for stone in range(config.handicap):
        place_stone(state, point_of(state, config.handicap_actions[stone]), BLACK)
    state.mover = 1 if config.handicap else 0
    remember_position(state, config)
    ask(state, state.mover)


@rule
def step(state: Record, config: Record, scratch: Record) -> None:
    """Two passes in a row end the game, as does the move limit. No stone is removed as dead."""
    make_move(state, config, state.seats[state.mover].action)
    if state.passes < 2 and state.move_count < config.max_moves:
        ask(state, state.mover)
        return
    state.overflows += state.passes < 2
    lead = black_lead(state, config, scratch)
    if lead == 0:
        finish(state)
    else:
        win(state, 0 if lead > 0 else 1)


@dataclass(frozen=True, kw_only=True)
class GoPlayer(PlayerSettings):
    observation: Literal["game", "agz", "darkforest", "tactics"] = "game"
    """This player's planes, where they are not the game's."""


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    list_file: str = ""
    """Deliver positions from SGF records, in place of play: a list, a folder or an archive."""
    data_aug: Annotated[int, Range(-1, 7)] = -1
    """The symmetry that a record's position is shown under; -1 draws one each time."""
    move_cutoff: Annotated[int, Range(-1, MAX_MOVES)] = -1
    """Use only the positions before this many moves of a record; -1 uses all."""
    ratio_pre_moves: Fraction = 0.0
    """Thin out the openings: up to this share of a record is skipped, uniformly."""
    num_future_actions: Annotated[int, Range(1, 16)] = 3
    """Recorded moves in `offline_a`."""
    held_out: Fraction = 0.05
    """The share of the records that belongs to the test split."""
    split: Literal["auto", "all", "train", "test"] = "auto"
    """Which records are used. auto is train in training, test in evaluation, and otherwise all."""


@dataclass(frozen=True, kw_only=True)
class Go(RecordOptions, CompiledGame):
    """Surround more of the board than the opponent, counted by area."""

    players: Players = "type=AI_NN;type=AI_RANDOM"
    """Black and White, split by ';'."""
    size: Annotated[int, Range(SMALLEST, LARGEST)] = 19
    """Lines in each direction."""
    komi: Annotated[float, Range(-(LARGEST**2), LARGEST**2)] = 7.5
    """Added to White's area. A whole number allows draws."""
    handicap: Annotated[int, Range(0, MAX_HANDICAP)] = 0
    """Black stones on the star points, after which White moves first."""
    ko: Literal["positional", "situational", "simple"] = "positional"
    """Which repetitions are illegal."""
    suicide: bool = False
    """Allow a move that removes its own chain of two or more stones."""
    max_moves: Annotated[int, Range(0, MAX_MOVES)] = 0
    """The game is scored as it stands after this many moves; 0 means twice the board's points."""
    observation: Literal["agz", "darkforest", "tactics"] = "agz"
    """AlphaGo Zero's 18 planes, DarkForest's 25, or 24 from which small networks learn sooner."""

    player_settings = GoPlayer
    agents = CompiledGame.agents | {"AI_GTP": "playout.adapters.gtp.opponent:GtpPlayer"}
    search_defaults = "playout=AI_LIGHT"

    @property
    def pool(self) -> str:  # type: ignore[override]
        return "playout.records.pool:RecordPool" if self.list_file else CompiledGame.pool

    def describe(self) -> Rules:
        stones = handicap_actions(self.handicap, self.size)
        config = filled(
            CONFIG,
            komi=self.komi,
            max_moves=self.max_moves or 2 * self.size**2,
            ko=Ko[self.ko.upper()],
            suicide=self.suicide,
            handicap=self.handicap,
            handicap_actions=stones + [0] * (MAX_HANDICAP - len(stones)),
        )
        return Rules(
            state=state_of(self.size),
            config=config,
            scratch=SCRATCH,
            start=start,
            step=step,
            prune=instinct.prune,
            role=self._role,
            scripts={"AI_LIGHT": instinct.light, "AI_HEAVY": heavy.heavy},
            seats=1 if self.list_file else 2,
            needs_actions=not self.list_file,
            takes_turns=True,
            has_winner=not self.list_file,
        )

    def lineup(self, players: Players | Player | None = None) -> tuple[Player, ...]:
        if not self.list_file:
            return super().lineup(players)
        players = self.players if players is None else players
        lineup = super().lineup(Player(AI_NN) if players == Go.players else players)
        if lineup[0].type != AI_NN:
            raise PlayoutError(f"list_file and the player '{lineup[0]}' do not go together.")
        return lineup

    def symmetries(self) -> Symmetries:
        """Code c turns (x, y) into (y, size - 1 - x) c % 4 times, and from 4 on swaps x and y."""
        grid = np.arange(self.size**2).reshape(self.size, self.size)
        turned = [np.rot90(grid, -turns) for turns in range(4)]
        cells = np.array([board.ravel() for board in [*turned, *(one.T for one in turned)]])
        return Symmetries(cells, np.column_stack([cells, np.full(len(cells), grid.size)]))

    def describe_picture(self) -> Picture:
        return picture.picture_of(self.size)

    @classmethod
    def handed_on(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """A network that learned from records goes on to play."""
        dropped = {*option_types(RecordOptions), "players"} if options["list_file"] else set()
        dropped.discard("held_out")  # So that a test on the same corpus stays a test.
        return {k: value for k, value in super().handed_on(options).items() if k not in dropped}

    def _role(self, seat: int, settings: GoPlayer) -> Role:
        own = settings.observation
        return _role_with(self.size, self.observation if own == "game" else own)


@functools.cache
def _role_with(size: int, observation: str) -> Role:
    count, dtype, observe = OBSERVATIONS[observation]
    names = tuple(vertex_of(action, size) for action in range(size**2 + 1))
    view = Observation((count, size, size), dtype, low=0, high=1)
    return Role(view, Discrete(len(names), names=names), observe, legal)
