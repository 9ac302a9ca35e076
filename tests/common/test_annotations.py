"""Annotations as Python 3.14 allows them: `type` aliases, and names that are never imported."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
import pytest

import playout
from playout import PlayoutError, Range, rule
from playout.common.options import Options
from playout.compiler import link
from playout.games.players import numeric_settings, parse_players, typed_settings
from playout.pools.python.pickling import pickled

if TYPE_CHECKING:
    from collections.abc import Mapping

    from numpy.typing import NDArray

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_game.py"
OTHERS = """
    defaults: ClassVar[Mapping[str, float]] = {}
    spare: Digit = 1

import gymnasium
import torch

class Model(torch.nn.Linear):
    def __init__(self, params: Params):
        super().__init__(params.observation_shape[0], params.num_action)

    def forward(self, s: Tensor):
        return super().forward(s.float()), s[:, 0].float()

class Env(gymnasium.Env):
    last: NDArray
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None) -> Seen:
        return super().reset(seed=seed) or 0, {}

    def step(self, action: NDArray, *, prize=7) -> tuple[NDArray, Digit]:
        return 0, prize, True, False, {}
"""
ALIASES = """from typing import ClassVar
type Seen = tuple[NDArray, dict]
type Digit = Annotated[int, playout.Range(0, 9)]
"""

type Digit = Annotated[int, Range(1, 9)]
type Flag = bool
type Maybe[T] = T | None
type Colour = Literal["red", "blue"]


@pytest.fixture
def source(tmp_path):
    rules = EXAMPLE.read_text().replace("def start(state):", "def start(state: Record) -> Nothing:")
    assert "Nothing" in rules
    (tmp_path / "annotated.py").write_text(ALIASES + rules + OTHERS)
    return tmp_path / "annotated.py"


def test_a_game_and_a_model_train(source, tmp_path):
    small = {"num_games": 8, "steps": 64, "num_eval": 0, "quiet": True}
    run = playout.train(f"{source}:Pig", model=f"{source}:Model", out=tmp_path / "run", **small)
    assert run.steps >= 64


def test_a_python_game_reaches_its_workers(source):
    result = playout.evaluate(f"{source}:Env", players="type=AI_RANDOM", num_eval=4, workers=1)
    assert result.mean_return == 7


def test_a_compiled_game_is_still_checked_in_another_process(source):
    program = "import pickle, sys; type(pickle.load(sys.stdin.buffer))(spare=10)"
    game = pickled(playout.make(f"{source}:Pig"))
    there = subprocess.run([sys.executable, "-c", program], input=game, capture_output=True)
    assert b"spare must be from 0 to 9" in there.stderr


@dataclass(frozen=True, kw_only=True)
class Aliased(Options):
    defaults: ClassVar[Mapping[str, float]] = {}
    plain: Digit = 1
    optional: None | Digit = None  # noqa: RUF036
    generic: Maybe[Digit] = None
    several: tuple[Digit, ...] = ()
    narrower: Annotated[Digit, Range(0, 5)] = 1
    quoted: "Digit" = 1
    colour: Colour = "red"


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        *((name, 9, 10) for name in ("plain", "optional", "generic", "quoted")),
        ("plain", 2, "2"),
        ("several", (1, 9), (1, 10)),
        ("narrower", 5, 6),
        ("narrower", 1, 0),
        ("colour", "blue", "green"),
    ],
)
def test_options_are_checked_through_aliases(name, good, bad):
    assert getattr(Aliased(**{name: good}), name) == good
    with pytest.raises(PlayoutError, match=name):
        Aliased(**{name: bad})


def test_a_players_settings_are_converted_through_aliases():
    @dataclass(frozen=True, kw_only=True)
    class Settings(playout.PlayerSettings):
        attacks: Flag = True
        reach: Digit = 1

    (player,) = parse_players("type=AI_NN,attacks=false,reach=3")
    assert typed_settings(player, Settings) == Settings(attacks=False, reach=3)
    assert numeric_settings(Settings) == {"attacks": bool, "reach": int}


def test_an_option_of_an_unknown_type_is_named():
    @dataclass(frozen=True, kw_only=True)
    class Unknown(Options):
        table: Mapping[str, int] | None = None

    with pytest.raises(PlayoutError, match=r"option table of Unknown.*'Mapping' is not defined"):
        Unknown()


def test_the_digest_knows_whether_a_rule_returns_a_view():
    def tail_returning(kind):
        @rule
        def tail(array) -> kind:
            return array[1:]

        return tail

    @rule
    def tail(array) -> NDArray:
        return array[1:]

    of_array, of_number = (link.digest(tail_returning(kind)) for kind in (np.ndarray, int))
    assert link.digest(tail) == of_array != of_number
