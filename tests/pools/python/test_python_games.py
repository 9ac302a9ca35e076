import functools
import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from pettingzoo.classic.tictactoe.tictactoe import env as tictactoe
from recording import WHEN, common_decisions, drive, open_context, rows_of, windows_of
from toy_envs import Ledger, Nested, Reuser, Shifts, Spotlight

import playout
from playout import Group, PlayoutError
from playout.checks.contract import check_game
from playout.checks.findings import CheckOptions

ROW = [*WHEN, "s", "a", "r", "terminal", "truncated", "final_s"]


def test_stored_rows_equal_those_of_a_plain_loop():
    class Recorder(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed, options=options)

    seeds, maker = [], functools.partial(gymnasium.make, "CartPole-v1", max_episode_steps=12)
    with open_context(
        lambda: Recorder(maker()), {"rows": Group(input=ROW)}, num_games=1, workers=0
    ) as context:
        rows = rows_of(drive(context, 400)["rows"])
    peer = maker()
    s, _ = peer.reset(seed=seeds[0])
    for row in rows:
        assert row["s"] == s.tolist()
        s, *outcome, _ = peer.step(row["a"])
        assert [row["r"], row["terminal"], row["truncated"]] == outcome
        if any(outcome[1:]):
            assert row["final_s"] == s.tolist()
            s, _ = peer.reset()
    assert any(row["terminal"] for row in rows) and any(row["truncated"] for row in rows)


def test_games_do_not_depend_on_workers_or_first_ready_and_all_start_differently():
    def play(seed=0, **options):
        with open_context("gym:CartPole-v1", seed=seed, **options) as context:
            return drive(context, 150)["actor"]

    in_the_caller = play(workers=0)
    np.testing.assert_equal(play(workers=3), in_the_caller)
    ours, theirs = common_decisions(play(workers=2, first_ready=True), in_the_caller, at_least=100)
    assert ours == theirs
    starts = [
        tuple(row["s"]) for row in rows_of(in_the_caller + play(1, workers=0)) if row["seq"] == 0
    ]
    assert len(set(starts)) == len(starts) > 30


def test_a_games_mask_is_legal_and_breaking_it_raises():
    name = next(name for name in gymnasium.registry if name.startswith("Taxi"))
    with open_context(
        f"gym:{name}", {"actor": Group(input=["legal", "info"], reply=["a"])}, workers=0
    ) as context:
        batch = context.wait()
        assert batch["legal"].tolist() == [
            info["action_mask"].astype(bool).tolist() for info in batch["info"]
        ]
        with pytest.raises(PlayoutError, match="action 5 is illegal"):
            context.steps(batch, {"a": 5})


@pytest.mark.parametrize("workers", [0, 2])
def test_infos_arrive_unchanged_with_their_rows(workers):
    groups = {"train": Group(T=4, input=["seq", "terminal", "info", "final_info", "final_s"])}
    with open_context(Reuser, groups, num_games=2, workers=workers, use_numpy=False) as context:
        window = drive(context, 5)["train"][0]
    assert [info["nested"]["count"] for info in window["info"][:, 1]] == [0, 1, 2, 0]
    assert window["final_info"][:, 1].tolist() == [{}, {}, {"nested": {"count": 3}}, {}]
    assert window["final_s"][:, 1, 0].tolist() == [0, 0, 3, 0]


def test_nested_observations_keep_their_structure_and_types_as_tensors():
    with playout.GameContext(
        Nested, {"actor": Group(reply=["a"])}, num_games=3, workers=0
    ) as context:
        s = context.wait()["s"]
    assert isinstance(s["inner"], tuple)
    found = [(part.dtype, part.shape) for part in (s["z"], *s["inner"], s["bytes"])]
    assert found == [
        (torch.float64, (3, 3)),
        (torch.int64, (3,)),
        (torch.int8, (3, 2, 2)),
        (torch.uint8, (3, 2, 1)),
    ]


def test_pettingzoo_agents_that_come_and_go_each_get_their_own_rows():
    with open_context(
        Shifts, {"lives": Group(lives=True, input=[*ROW, "player"])}, num_games=1, workers=0
    ) as context:
        context.reg_callback("actor", lambda batch: {"a": batch["seat"] + 1})
        lives = []
        context.reg_callback("lives", lambda batch: lives.extend(windows_of([batch])))
        while len(lives) < 3:
            context.run()
        names = [player.name for player in context.players]
    summary = {
        names[life[0]["player"]]: (
            [row["s"] for row in life],
            [row["r"] for row in life],
            life[-1]["final_s"],
            life[-1]["truncated"],
        )
        for life in lives
    }
    assert summary == {
        "early": ([0, 1], [1, 1], 2, False),
        "late": ([2, 3], [102, 2], 4, False),
        "all day": ([0, 1, 2, 3, 4], [3] * 5, 5, True),
    }


def test_in_a_game_of_turns_the_losers_last_reward_arrives():
    with open_context(tictactoe, {"lives": Group(lives=True, input=ROW)}, workers=0) as context:
        lives = windows_of(drive(context, 150)["lives"])
    scores = {}
    for life in lives:
        scores.setdefault((life[0]["id"], life[0]["game_counter"]), []).append(
            sum(row["r"] for row in life)
        )
    finished = [sorted(pair) for pair in scores.values() if len(pair) == 2]
    assert finished.count([-1, 1]) + finished.count([0, 0]) == len(finished) > 50


def test_random_tic_tac_toe_gives_the_known_odds():
    result = playout.evaluate(
        tictactoe, players="type=AI_RANDOM", num_eval=1000, num_games=20, workers=0
    )
    odds = [row["wins"] / row["games"] for row in result.by_seat] + [result.draws / 1000]
    assert odds == pytest.approx([0.585, 0.288, 0.127], abs=0.05)
    assert result.mean_length == pytest.approx(7.626, abs=0.15)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_simulator_gets_its_own_replies_and_gives_its_own_keys(workers):
    groups = {
        "actor": Group(input=["s", "who", "id"], reply=["a", "V", "weight"]),
        "train": Group(T=4, input=["a", "r", "terminal", "who", "final_s"]),
    }
    windows = []
    with playout.GameContext(
        Ledger, groups, num_games=3, workers=workers, use_numpy=True
    ) as context:
        context.reg_callback(
            "actor",
            lambda batch: {
                "a": np.full((batch.size, 2), 0.25),
                "V": 0,
                "weight": batch["who"]["id"],
            },
        )
        context.reg_callback("train", windows.append)
        while not windows:
            context.run()
    (window,) = windows
    assert window["r"][:, 2].tolist() == [1, 2, 3, 1]
    assert (window["terminal"][:, 0].tolist(), window["final_s"][2, 1].tolist()) == (
        [0, 0, 1, 0],
        [3, 1.5],
    )
    assert window["a"].shape == (4, 3, 2)
    assert len(np.unique(window["who"]["luck"])) == 3 * 2


def test_reset_and_configure_reach_only_the_named_games_and_a_snapshot_is_refused():
    with open_context(
        Reuser, {"lives": Group(lives=True, input=ROW)}, num_games=3, workers=2
    ) as context:
        lives = drive(context, 1)["lives"]
        context.configure([1], length=5)
        context.reset([1, 2])
        lives = windows_of(lives + drive(context, 20)["lives"])
        with pytest.raises(PlayoutError, match="Reuser cannot be copied"):
            context.snapshot()
    endings = [
        [(len(life), life[-1]["truncated"]) for life in lives if life[0]["id"] == game][:2]
        for game in range(3)
    ]
    assert endings == [[(3, False), (3, False)], [(1, True), (5, False)], [(1, True), (3, False)]]


def test_with_first_ready_one_slow_game_neither_holds_up_the_rest_nor_starves():
    makers = [functools.partial(Reuser, pause=0.02 * (game == 0)) for game in range(8)]
    counts = np.zeros(8, int)
    with open_context(makers, workers=2, first_ready=True) as context:
        while counts[0] < 6:
            counts[drive(context, 1)["actor"][0]["id"]] += 1
    assert counts[1:].min() > 3 * counts[0]


@pytest.mark.parametrize("game", ["gym:Blackjack-v1", "gym:Pendulum-v1", Nested, Shifts, tictactoe])
def test_sound_python_games_pass_the_check(game):
    findings = list(check_game(playout.make(game), CheckOptions(num_games=2, rounds=40, workers=0)))
    assert [finding.problem for finding in findings] == [None] * 4


class Unseeded(Reuser):
    def step(self, action):
        return self.observation, np.random.rand(), True, False, {}


class Overflowing(Reuser):
    def __init__(self, length=3, high=1):
        super().__init__(length)
        self.observation_space = gymnasium.spaces.Box(0, high, (2,))


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (Unseeded, "np_random"),
        (functools.partial(Overflowing, length=0, high=10**6), "No episode ended"),
        (Overflowing, "outside"),
        (Ledger, "num_action"),
    ],
)
def test_the_check_explains_a_python_games_flaw(game, cause):
    assert (
        cause
        in list(check_game(playout.make(game), CheckOptions(workers=0, rounds=20)))[-1].problem
    )


@pytest.mark.parametrize(
    ("game", "options", "least"),
    [
        ("gym:CartPole-v1", {"steps": 40_000}, 200),
        ("gym:FrozenLake-v1", {"steps": 20_000, "env_kwargs": '{"is_slippery": false}'}, 0.9),
        (Spotlight, {"steps": 5000}, 0.85),
    ],
)
def test_the_default_recipe_learns(game, options, least, tmp_path):
    run = playout.train(game, out=tmp_path, workers=0, torch_threads=1, num_eval=30, **options)
    assert run.evaluation.mean_return > least


def test_a_python_run_resumes_and_is_refused_for_another_game(cli, tmp_path):
    flags = ("--out", tmp_path, "--num_eval", 2, "--workers", 0)
    assert cli("train", "gym:Pendulum-v1", "--steps", 1, "--env_kwargs", '{"g": 1}', *flags)[0] == 0
    code, _, progress = cli("train", "gym:Pendulum-v1", "--resume", "--steps", 3000, *flags)
    assert (code, "start over" in progress) == (0, True)
    code, _, errors = cli("eval", "gym:MountainCarContinuous-v0", "--load", tmp_path)
    assert (code, "trained on gym:Pendulum-v1" in errors) == (2, True)
    assert (
        playout.train(
            Nested, out=tmp_path / "nested", steps=1, num_games=4, num_eval=3, workers=0
        ).evaluation.games
        == 3
    )


def test_the_walk_example_is_short_and_runs():
    example = Path(__file__).parents[3] / "examples" / "walk.py"
    assert len(example.read_text().splitlines()) < 50
    assert "reward a step" in subprocess.check_output([sys.executable, example], text=True)


class Items(playout.Simulator):
    """Take each of three items. The observation and the mask are one and the same."""

    def restart(self):
        self.left = np.ones(3, bool)

    def terminal(self):
        return not self.left.any()

    def get_key(self, key):
        return {"s": self.left, "legal": self.left, "r": 1}[key]

    def set_key(self, key, value):
        assert self.left[value]
        self.left[value] = False


def test_a_simulators_mask_gives_its_actions_and_an_empty_or_broken_one_is_an_error():
    class Endless(Items):
        terminal = False

    class Buggy(Items):
        def get_key(self, key):
            return self.lefft if key == "legal" else super().get_key(key)

    class Listing(Items):
        def get_key(self, key):
            return [0, 1, 2] if key == "legal" else super().get_key(key)

    class Forgetful(Items):
        def terminal(self):
            self.left.any()

    options = {"players": "type=AI_RANDOM", "num_eval": 5, "workers": 0}
    assert playout.evaluate(Items, **options).mean_return == 3
    with pytest.raises(PlayoutError, match=r"game 0: player0 must act, but its mask is \[False"):
        playout.evaluate(Endless, **options)
    for game, cause in [(Buggy, "lefft"), (Listing, "a 0 or 1 for each"), (Forgetful, "not None")]:
        with pytest.raises(PlayoutError, match=cause):
            playout.evaluate(game, **options)


def test_a_list_of_functions_is_trained_and_evaluated_evenly(tmp_path):
    makers = [functools.partial(Reuser, length=length) for length in (1, 2, 6)]
    run = playout.train(makers, out=tmp_path, steps=1, num_eval=9, workers=0)
    assert run.evaluation.mean_length == 3


def test_what_workers_print_stays_out_of_the_json(tmp_path):
    file = tmp_path / "noisy.py"
    file.write_text(
        "import gymnasium\ndef make():\n    print(1)\n    return gymnasium.make('Blackjack-v1')"
    )
    flags = ["--players", "type=AI_RANDOM", "--num_eval", "4", "--json"]
    output = subprocess.check_output(
        [sys.executable, "-m", "playout", "eval", f"{file}:make", *flags]
    )
    assert json.loads(output)["games"] == 4


@pytest.mark.parametrize(
    ("space", "result", "cause"),
    [
        (gymnasium.spaces.Discrete(2), (2, 0, True, False, {}), "outside its Discrete space"),
        (gymnasium.spaces.Box(0, 1, ()), (np.nan, 0, False, False, {}), "not finite"),
        (gymnasium.spaces.Discrete(2), (1, 0, True, {}), "five values"),
    ],
)
def test_training_names_a_games_slip_and_leaves_no_run(space, result, cause, tmp_path):
    class Sloppy(gymnasium.Env):
        observation_space, action_space = space, gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return result[0] if result[0] == 2 else 0, {}

        def step(self, action):
            return result

    with pytest.raises(PlayoutError, match=cause):
        playout.train(Sloppy, out=tmp_path, workers=0)
    assert playout.train(Reuser, out=tmp_path, workers=0, steps=0, num_eval=0).steps == 0
