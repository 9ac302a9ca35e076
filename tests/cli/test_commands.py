import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import playout
from playout.learn import parts, trust
from playout.learn.run_folder import open_checkpoint

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = ("--num_games", 8, "--T", 5, "--num_eval", 10)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_eval_prints_one_json_object_and_flags_take_either_spelling(cli):
    players = "type=AI_HIT_AND_RUN,fs=50;type=AI_SIMPLE,fs=50"
    code, output, _ = cli(
        "eval", "minirts", "--players", players, "--num-eval=101", "--max_tick", 9000, "--json"
    )
    result = json.loads(output)
    assert (code, result["games"], result["wins"] + result["losses"] + result["draws"]) == (
        0,
        101,
        101,
    )
    assert (
        0.5
        < result["interval"][0]
        < result["win_rate"]
        == result["wins"] / 101
        < result["interval"][1]
    )
    assert result["mean_return"] == pytest.approx((result["wins"] - result["losses"]) / 101)
    assert 1000 < result["median_length"] < 9000 > result["mean_length"] > 1000


def test_train_then_resume_then_eval_in_the_default_folder(cli):
    code, output, progress = cli("train", "connect_four", "--steps", 64, "--greedy", *QUICK)
    assert (code, "win rate" in output, "steps/s" in progress) == (0, True, True)
    assert cli("train", "connect_four", "--resume", "--steps", 128)[0] == 0
    checkpoint = open_checkpoint("runs/connect_four-1")
    assert checkpoint.facts["progress"]["steps"] == 128
    assert checkpoint.config["options"]["sampler"]["greedy"] is True
    stored = json.loads(Path("runs/connect_four-1/evaluation.json").read_text())
    _, output, _ = cli(
        "eval", "connect_four", "--load", "runs/connect_four-1", "--num_eval", 10, "--json"
    )
    assert {"format": 1, **json.loads(output)} == stored


def test_a_users_game_works_with_every_command(cli):
    shutil.copy(EXAMPLES / "my_game.py", "my gäme.py")
    game = "my gäme.py:Pig"
    assert cli("check", game, "--rounds", 50)[1].endswith("Pig keeps the contract.\n")
    assert "--goal 50\n      The score that wins." in cli("games", game)[1]
    assert cli("train", game, "--goal", 20, "--steps", 64, "--out", "run", *QUICK)[0] == 0
    assert (
        json.loads(cli("eval", game, "--load", "run", "--num_eval", 9, "--json")[1])["games"] == 9
    )
    speeds = json.loads(cli("bench", game, "--seconds", 0.05, "--num_games", 64, "--json")[1])[game]
    assert all(speeds[interface]["per_second"] > 0 for interface in ("engine", "numpy", "torch"))


def test_a_users_model_method_and_sampler_bring_their_flags_and_defaults(cli):
    file = EXAMPLES / "my_learner.py"
    choices = (
        "--model",
        f"{file}:Shallow",
        "--method",
        f"{file}:Reinforce",
        "--sampler",
        f"{file}:Tempered",
    )
    flags = (
        "--hidden",
        16,
        "--temperature",
        1.1,
        "--steps",
        200_000,
        "--num_eval",
        0,
        "--out",
        "run",
    )
    assert cli("train", "cartpole", *choices, *flags)[0] == 0
    options = json.loads(Path("run/config.json").read_text())["options"]
    assert (options["training"]["lr"], options["training"]["T"], options["model"]) == (
        5e-3,
        17,
        {"hidden": 16},
    )
    assert json.loads(cli("eval", "cartpole", "--load", "run", "--json")[1])["mean_return"] > 40
    assert cli("train", "cartpole", "--resume", "--out", "run", "--steps", 210_000)[0] == 0


def test_a_checkpoint_from_elsewhere_runs_no_code_until_the_user_names_it(
    cli, monkeypatch, tmp_path
):
    shutil.copy(EXAMPLES / "my_learner.py", "net.py")
    playout.train("cartpole", model="net.py:Shallow", steps=0, num_eval=0, out="run")
    monkeypatch.setattr(trust, "_named_here", set())
    monkeypatch.setattr(trust, "cache_folder", lambda: tmp_path / "another machine")
    monkeypatch.setattr(parts, "_named_here", {})
    with Path("net.py").open("a") as file:
        file.write("open('has run', 'w').close()")
    code, _, errors = cli("eval", "cartpole", "--load", "run")
    assert (code, "--model" in errors, Path("has run").exists()) == (2, True, False)
    assert cli("eval", "cartpole", "--load", "run", "--model", "net.py:Shallow")[0] == 0


@pytest.mark.parametrize("search", ["type=AI_MCTS", "type=AI_MCTS,simulations=5"])
def test_bench_says_when_it_times_random_play_in_place_of_a_given_player(cli, search):
    command = ("bench", "connect_four", "--seconds", 0.01, "--num_games", 4, "--players")
    _, *rates = cli(*command, f"{search};type=AI_RANDOM")[1].splitlines()
    assert [line.endswith("(random play in place of AI_MCTS)") for line in rates] == [True] * 3
    _, *rates = cli(*command, f"type=AI_NN;{search}")[1].splitlines()
    assert ["in place of" in line for line in rates] == [True, False, False]
    speeds = json.loads(cli(*command, f"type=AI_NN;{search}", "--json")[1])["connect_four"]
    assert "AI_MCTS" in speeds["numpy"]["players"]
    assert "AI_MCTS" not in speeds["engine"]["players"]


def test_check_does_not_blame_the_game_for_a_searchers_keys(cli):
    players = "type=AI_MCTS,simulations=5"
    code, output, _ = cli("check", "connect_four", "--rounds", 5, "--players", players)
    assert (code, output.endswith("keeps the contract.\n")) == (0, True)


def test_games_lists_each_game_with_its_options(cli):
    games = json.loads(cli("games", "--json")[1])
    assert {"minirts", "cartpole", "connect_four"} <= games.keys()
    assert games["minirts"]["options"]["max_tick"]["default"] == "30000"


def test_what_a_users_file_prints_from_python_or_c_stays_out_of_the_json(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    Path("loud.py").write_text(
        "import ctypes\n"
        "from playout.games.cartpole import CartPole\n"
        "print('from Python')\n"
        "ctypes.CDLL(None).puts(b'from C')\n"
    )
    command = [sys.executable, "-m", "playout", "games", "loud.py:CartPole", "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert list(json.loads(result.stdout)) == ["loud.py:CartPole"]
    assert result.stderr == "from Python\nfrom C\n"


@pytest.mark.parametrize("command", ["train", "eval", "bench", "check", "games"])
def test_help_needs_no_game(cli, command):
    code, output, _ = cli(command, "--help")
    assert (code, f"playout {command}" in output) == (0, True)


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_ctrl_c_saves_and_the_resumed_run_equals_an_unbroken_one(sent, code):
    flags = [
        "--num_games",
        "8",
        "--T",
        "5",
        "--log_steps",
        "64",
        "--torch_threads",
        "1",
        "--num_eval",
        "0",
    ]
    command = [sys.executable, "-m", "playout", "train", "cartpole", "--out", "run", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "steps/s" in line)
        process.send_signal(sent)
        farewell = process.stderr.read()
    assert (process.returncode, "--resume" in farewell, "Traceback" in farewell) == (
        code,
        True,
        False,
    )
    steps = open_checkpoint("run").facts["progress"]["steps"] + 320
    assert steps > 320
    playout.train("cartpole", out="run", resume=True, steps=steps, torch_threads=1)
    playout.train(
        "cartpole", out="whole", steps=steps, num_games=8, T=5, torch_threads=1, num_eval=0
    )
    resumed, whole = (open_checkpoint(name).tensors for name in ("run", "whole"))
    assert all((resumed[name] == whole[name]).all() for name in whole)


def test_the_example_loop_runs():
    output = subprocess.check_output([sys.executable, EXAMPLES / "own_loop.py"], text=True)
    assert "s is [20, 128," in output
