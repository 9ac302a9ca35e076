"""Each game's kernel compiles and links for an H100, and on the stand-in plays as on the CPU."""

import copy
import json
import re
from pathlib import Path

import numpy as np
import pytest
from rts_scenes import play_out

import playout
from playout.compiler.cuda.binary import build_for_gpu
from playout.games.registry import GAMES
from playout.learn.policy import Policy
from playout.trials.catalogue import TRIALS
from playout.trials.games import equals_the_cpu
from playout.trials.reference import figures_of
from playout.trials.trial import TrialOptions

pytestmark = pytest.mark.slow

PIG = f"{Path(__file__).parents[2] / 'examples' / 'my_game.py'}:Pig"
SMALL = ("--device", "cpu", "--in_process", "--seconds", 0.05, "--json")
EQUAL = "equals the CPU: "
VARIANTS = {
    "minirts, commands and frames": (
        "minirts",
        {"max_unit_cmd": 2, "num_frames_in_state": 2, "shuffle_player": True},
    ),
    "mmo, skills": ("mmo", {"ruleset": "skills", "cap": 16, "populations": 2}),
    "go, other planes": (
        "go",
        {"size": 9, "players": "type=AI_NN,observation=tactics;type=AI_NN,observation=darkforest"},
    ),
    "connect_four, threats": ("connect_four", {"observation": "threats"}),
    "the example": (PIG, {}),
}
# The trials that share each kernel, and the verdicts that they can have on a few slow games.
FOLLOWERS = {
    "minirts": {"engine: minirts": "missed"},
    "minirts, planes": {"PPO: minirts, ELF's network": "missed"},
    "mmo": {"engine: mmo": "missed"},
    "go 9x9": {
        "engine: go 9x9, planes": "missed",
        "search leaves equal the CPU's": "ok",
        "search: go 9x9": "measured",
    },
    "connect_four": {"windows equal the CPU's": "ok"},
}
OF_THE_COMMAND = [trial.name.removeprefix(EQUAL) for trial in TRIALS if EQUAL in trial.name]


@pytest.fixture
def trial(gpu, cli, monkeypatch):
    def run(name):
        monkeypatch.setattr("playout.cli.gpu.TRIALS", [one for one in TRIALS if one.name == name])
        return json.loads(cli("gpu", *SMALL, "--most_games", 4)[1])["trials"][name]

    return run


def assert_compiled_and_equal(verdict, result, name):
    assert verdict == "ok", result
    assert 0 < int(re.findall(r"(\d+) registers", result)[0]) <= 255
    assert ("to the bit" in result) == (name not in ("cartpole", "go, other planes")), result


def test_the_command_covers_every_game():
    assert {re.split("[ ,]", name)[0] for name in OF_THE_COMMAND} == set(GAMES)


@pytest.mark.parametrize("name", OF_THE_COMMAND)
def test_a_game_compiles_equals_the_cpu_and_goes_through_its_trials(trial, name, monkeypatch):
    assert_compiled_and_equal(*trial(EQUAL + name).values(), name)
    for follower, verdict in FOLLOWERS.get(name, {}).items():
        assert (row := trial(follower))["verdict"] == verdict, row
    if name == "minirts":  # The stand-in is too slow for the usual numbers of games.
        few = figures_of(name)[0]._replace(games=3)
        episodes, _ = play_out(few.players, few.games)
        wins, length = 100 * np.mean(episodes["outcome"] == 1), np.median(episodes["length"])
        for factor, verdict in ((1, "ok"), (1.1, "FAILED")):
            figures = [few._replace(win_percent=wins, median_length=factor * length)]
            monkeypatch.setattr("playout.trials.games.figures_of", {name: figures}.get)
            assert trial("ELF's figures: minirts")["verdict"] == verdict


def test_the_trial_of_leaves_fails_a_graph_that_keeps_its_first_weights(trial, monkeypatch):
    def freeze(policy):
        policy._predict = copy.deepcopy(policy.network)

    monkeypatch.setattr(Policy, "use_graphs", freeze)
    assert trial("search leaves equal the CPU's")["verdict"] == "FAILED"


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_compiles_and_equals_the_cpu(gpu, name):
    options = TrialOptions(device="cpu", most_games=4)
    assert_compiled_and_equal(*equals_the_cpu(*VARIANTS[name], options), name)


@pytest.mark.parametrize("name", ["capture_flag", "tower_defense"])
def test_the_planes_of_the_other_rts_games_compile(name):
    """Alone, since a whole kernel takes a minute and differs in nothing else."""
    pytest.importorskip("numba_cuda", reason="needs the extra cuda")
    game = playout.make(name, observation="planes")
    role = game.role_of(0, game.lineup()[0])
    observe, layout = role.observe, role.observation

    @playout.rule
    def show(thread, states, views, configs):
        observe(states[thread], 0, views[thread], configs[0])

    states, configs = np.zeros(1, game.state_dtype), np.zeros(1, game.rules.config.dtype)
    example = (states, np.zeros((1, *layout.shape), layout.dtype), configs)
    assert build_for_gpu(show, example, (9, 0), name).registers > 0
