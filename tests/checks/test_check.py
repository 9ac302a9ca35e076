import dataclasses
import re

import pytest

import playout
from playout.checks.contract import check_game
from playout.checks.findings import CheckOptions
from playout.games.connect_four import ConnectFour

GAME = """
from dataclasses import dataclass
import playout
from playout import rule

@rule
def start(state):
    playout.ask(state, 0)

@rule
def step(state, config, scratch):
    playout.ask(state, 0)
    if state.time == 9:
        playout.finish(state)
    {step}

@rule
def observe(state, seat, out):
    out[0] = state.time
    {observe}

@rule
def legal(state, seat, mask):
    mask[0] = state.time != {dead_end}

@dataclass(frozen=True, kw_only=True)
class Flawed(playout.CompiledGame):
    def describe(self):
        view = playout.Observation((1,), high=9)
        return playout.Rules(
            state=playout.record(cells=("i4", 4), small=("u1", 2)),
            config=playout.filled(playout.record(price="i4")),
            scratch=playout.record(note="i4"),
            start=start,
            step=step,
            role=playout.Role(view, playout.Discrete(2), observe, legal),
        )
"""


def problem_of(game, rounds=30):
    return list(check_game(game, CheckOptions(num_games=4, rounds=rounds)))[-1].problem


@pytest.mark.parametrize(
    "name", ["cartpole", "connect_four", "toy_games:Pond", "toy_games:Relay", "toy_games:Aim"]
)
def test_sound_games_pass(name):
    options = {"takes_turns": True} if name.endswith("Relay") else {}
    assert problem_of(playout.make(name, **options)) is None


@pytest.mark.parametrize(
    ("changes", "explanation"),
    [
        ({"describe": "turns"}, "Declare takes_turns=True"),
        ({"draw": lambda game, state, canvas: canvas.circle()}, "no attribute 'circle'"),
        ({"draw": lambda game, state, canvas: canvas.box(0, 0, 1, 1, (1, 2, 3))}, "colour"),
    ],
)
def test_undeclared_turns_and_a_faulty_draw_are_found(changes, explanation):
    def describe(game):
        rules = ConnectFour.describe(game)
        return dataclasses.replace(rules, takes_turns="describe" not in changes)

    game = type("Changed", (ConnectFour,), changes | {"describe": describe})()
    assert explanation in problem_of(game, rounds=60)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("minirts", {}),
        ("capture_flag", {"players": "type=AI_NN,fs=50,max_unit_cmd=1;type=AI_NN,fs=50"}),
        ("tower_defense", {}),
    ],
)
@pytest.mark.slow
def test_the_rts_games_pass(game, options):
    assert problem_of(playout.make(game, **options), rounds=120) is None


@pytest.mark.parametrize(
    ("flaw", "explanation"),
    [
        ({"step": "state.cells[state.time] = 1"}, r"IndexError.*flawed.py, line 15"),
        ({"step": "state.cells[0] = 1 // (3 - state.time)"}, "ZeroDivisionError"),
        ({"step": "state.cells[0] = scratch.note"}, r"garbage in the scratch, state.cells\[0\]"),
        ({"step": "config.price += 1"}, "writes to the config.*config.price"),
        ({"step": "state.cells[0] = playout.randint(state.rng, 0, 9)"}, "has_chance=True"),
        ({"step": "playout.win(state, 0)"}, "has_winner=True"),
        ({"step": "state.seats[0].must_act = False"}, "no seat was asked"),
        ({"step": "playout.earn(state, 0, 1e308 * 10 * state.time)"}, "not a finite number"),
        (
            {"step": "state.small[1] = 1; state.cells[0] = state.small[0] - state.small[1] > 0"},
            "Compiled against plain",
        ),
        ({"observe": "state.cells[1] += 1"}, "may only read the state"),
        ({"observe": "out[0] = 0; return state.time"}, "all zeros"),
        ({"observe": "out[0] *= 2"}, "holds 10.0"),
        ({"dead_end": 4}, r"game \d of Flawed, seat 0 must act, but its mask allows no action"),
    ],
)
@pytest.mark.slow
def test_each_flaw_is_explained(flaw, explanation, tmp_path):
    file = tmp_path / "flawed.py"
    file.write_text(GAME.format(**{"step": "", "observe": "", "dead_end": -1} | flaw))
    assert re.search(explanation, str(problem_of(playout.make(f"{file}:Flawed"))))


def test_the_command_fails_with_the_explanation(cli, tmp_path):
    file = tmp_path / "flawed.py"
    file.write_text(GAME.format(step="state.cels[0] = 1", observe="", dead_end=-1))
    code, output, _ = cli("check", f"{file}:Flawed")
    assert (code, "line 15" in output, "no field 'cels'" in output) == (1, True, True)
