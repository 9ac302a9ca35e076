"""An Atari game's options, and the two protocols that set them as the literature does."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from playout.common.options import Fraction, Range, values_of
from playout.games.atari import roms
from playout.games.contract import Game
from playout.games.facts import Facts
from playout.games.layout import Discrete, Observation, Role

PRESETS: dict[str, dict[str, Any]] = {
    "sticky": {"sticky_actions": 0.25, "noop_max": 0, "life_loss": "continues", "start": "wait"},
    "classic": {"sticky_actions": 0.0, "noop_max": 30, "life_loss": "ends", "start": "fire"},
}


@dataclass(frozen=True, kw_only=True)
class AtariGame(Game):
    """An Atari 2600 game. Scores are raw and of whole games, whatever these options are."""

    preset: Literal["sticky", "classic"] = "sticky"
    """The sticky-action protocol or DQN's. It decides the four options whose default is None."""
    sticky_actions: Fraction | None = None
    """The chance, in each frame, that the previous action stays. sticky: 0.25; classic: 0."""
    noop_max: Annotated[int, Range(0, 10_000)] | None = None
    """A game begins with fewer than this many idle frames, at random. sticky: 0; classic: 30."""
    life_loss: Literal["continues", "ends"] | None = None
    """With `ends`, a lost life marks its row terminal. sticky: continues; classic: ends."""
    start: Literal["wait", "fire"] | None = None
    """With `fire`, the button is pressed once as a game begins. sticky: wait; classic: fire."""
    frame_skip: Annotated[int, Range(1, 1000)] = 4
    """Frames for which an action is held. The brighter of the last two is seen."""
    hist_len: Annotated[int, Range(1, 64)] = 4
    """Frames in an observation, the oldest first; zeros before the game began."""
    reward_clip: float = 1.0
    """The bound on a row's reward; 0 or less turns it off."""
    max_frames: Annotated[int, Range(1, 10**9)] = 108_000
    """A game is truncated after this many frames, by default 30 minutes of play."""
    colour: bool = False
    """Give each frame a last axis of red, green and blue."""
    frame_height: Annotated[int, Range(8, 250)] = 84
    """Rows of a frame."""
    frame_width: Annotated[int, Range(8, 160)] = 84
    """Columns of a frame."""
    full_action_space: bool = False
    """Offer all 18 actions, and not only those that the game uses."""
    env_eval_only: bool = False
    """Replace an action that was repeated 30 times by random ones. Training never does."""
    rom_file: str = ""
    """Your own copy of the game's ROM."""
    rom_dir: str = ""
    """The folder of rom_file, or of NAME.bin."""

    pool = "playout.pools.atari.pool:AtariPool"
    locations = ("rom_file", "rom_dir")
    command_defaults: ClassVar[dict[str, Any]] = {"num_games": 32, "num_eval": 32}

    @functools.cached_property
    def rom(self) -> Path:
        return roms.find(self.name.partition(":")[2], self.rom_file, self.rom_dir)

    @functools.cached_property
    def protocol(self) -> dict[str, Any]:
        # The fields stay None, or a stored run's values would overrule a preset given later.
        own = self.handed_on(values_of(self))
        del own["players"]
        return own | {
            name: value for name, value in PRESETS[self.preset].items() if own[name] is None
        }

    @property
    def title(self) -> str:
        return self.name

    def for_training(self) -> "AtariGame":
        """A row must hold the action that was played, so the breaker is off."""
        return dataclasses.replace(self, env_eval_only=False)

    def describe(self) -> Facts:
        frame = (self.frame_height, self.frame_width, *([3] if self.colour else []))
        names = roms.action_names(self.rom, full_action_space=self.full_action_space)
        return Facts(
            role=Role(
                Observation((self.hist_len, *frame), "u1", 0, 255, is_history=True),
                Discrete(len(names), names=names),
            ),
            has_chance=True,
            has_raw_scores=True,
            most_decisions=math.ceil(self.max_frames / self.frame_skip),
        )


@functools.cache
def atari_game(name: str) -> type[AtariGame]:
    """Return the game class of `atari:NAME`."""
    roms.check_name(name)
    members = {"name": f"atari:{name}", "__doc__": AtariGame.__doc__}
    return type(AtariGame.__name__, (AtariGame,), members)
