import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv
from toy_envs import Nested
from toy_games import Aim, Pond, Relay

import playout
from playout.adapters.registration import MANY_AGENTS
from playout.games.registry import GAMES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # The checkers' advice on style.

OUR_GAMES = [
    ("cartpole", {}),
    ("connect_four", {}),
    ("minirts", {"max_tick": 2000}),
    ("minirts", {"players": "type=AI_NN,fs=50;type=AI_NN,fs=20", "max_tick": 2000}),
    (Pond(), {}),
    (Relay(two_roles=True), {}),
    (Aim(continuous=True), {}),
]


@pytest.mark.parametrize("name", sorted(GAMES.keys() - MANY_AGENTS))
def test_gymnasiums_checker_passes_and_the_picture_follows_the_game(name):
    env = gymnasium.make(f"playout/{name}-v0", render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    before = env.render()
    for _ in range(1 if name == "go" else 3):  # A second stone on one point would forfeit.
        env.step(1)
    assert (before.dtype, before.shape[2], max(before.shape)) == (np.uint8, 3, 512)
    assert (before != env.render()).any()


def test_gymnasium_makes_our_own_vector():
    envs = gymnasium.make_vec("playout/cartpole-v0", 3, max_steps=1)
    envs.reset(seed=0)
    assert (type(envs).__name__, envs.step([0, 1, 0])[3].tolist()) == (
        "PlayoutVectorEnv",
        [True] * 3,
    )


@pytest.mark.parametrize(("game", "options"), OUR_GAMES)
def test_pettingzoos_checkers_pass(game, options, capsys):
    def make(parallel):
        return playout.make_pettingzoo(game, parallel=parallel, **options)

    parallel_api_test(make(True), 200)
    api_test(make(False), 200)
    parallel_seed_test(lambda: make(True), 100)
    seed_test(lambda: make(False), 100)
    assert capsys.readouterr().out.count("Passed") == 2


def test_connect_four_equals_pettingzoos_own():
    from pettingzoo.classic.connect_four.connect_four import env

    ours, peer, rng = playout.make_pettingzoo("connect_four"), env(), np.random.default_rng(0)
    for _ in range(30):
        ours.reset(), peer.reset()
        outcomes = ({}, {})
        while peer.agents:
            for game, outcome in zip((ours, peer), outcomes, strict=True):
                outcome[game.agent_selection[-1]] = game.last()[1:4]
            mine, theirs = ours.last()[0], peer.last()[0]
            action = None
            if not peer.last()[2]:
                np.testing.assert_equal(
                    mine["observation"], theirs["observation"][::-1].transpose(2, 0, 1)
                )
                np.testing.assert_equal(mine["action_mask"], theirs["action_mask"])
                action = rng.choice(np.flatnonzero(mine["action_mask"]))
            ours.step(action), peer.step(action)
        assert (outcomes[0], ours.agents) == (outcomes[1], [])


def test_each_agents_rewards_add_up_and_the_waiting_ones_are_told_so():
    env = playout.make_pettingzoo(Relay(), parallel=True)
    _, infos = env.reset()
    totals, movers = dict.fromkeys(env.agents, 0), []
    while env.agents:
        movers += [agent for agent in infos if infos[agent]["acts"]]
        seen, rewards, _, _, infos = env.step({movers[-1]: 0})
        totals = {agent: totals[agent] + rewards[agent] for agent in totals}
    assert movers == ["first", "second", "first", "second", "first"]
    assert (totals, seen["second"].tolist()) == ({"first": 16, "second": 249}, [5])


def test_each_life_is_an_agent_of_its_own():
    env, ages, endings = playout.make_pettingzoo(Pond()), {}, []
    env.reset(seed=0)
    while env.agents:
        ages |= {agent: ages.get(agent, 0) + 1 for agent in env.agents}
        seen, rewards, terminations, truncations, _ = env.step(dict.fromkeys(env.agents, 1))
        for agent in seen:
            assert (seen[agent]["age"], f"agent{seen[agent]['tag'][0]}") == (
                ages.get(agent, 0),
                agent,
            )
            assert (rewards[agent] == -9) == terminations[agent]
            endings += [agent] * (terminations[agent] or truncations[agent])
    assert sorted(endings) == sorted(ages)
    assert len(ages) > 20


def test_an_illegal_move_forfeits_a_pettingzoo_game():
    env = playout.make_pettingzoo("connect_four")
    env.reset()
    for _ in range(7):
        env.step(0)
    assert (env.rewards, env.illegal_actions) == ({"player0": -1, "player1": 1}, 1)
    assert all(env.terminations.values())


def test_unmodified_stable_baselines3_ppo_learns_our_cartpole():
    torch.set_num_threads(1)
    envs = playout.make_sb3("cartpole", 8)
    tuned = {"n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20}
    model = PPO("MlpPolicy", envs, learning_rate=1e-3, seed=0, device="cpu", **tuned).learn(30_000)
    assert evaluate_policy(model, envs, n_eval_episodes=16)[0] > 400
    assert model.ep_info_buffer[-1]["r"] == model.ep_info_buffer[-1]["l"] > 50


def test_the_vec_env_equals_stable_baselines3s_own():
    def maker():
        env = Nested()
        env = gymnasium.wrappers.FilterObservation(env, ["z", "dice"])
        action = env.action_space.sample()
        return gymnasium.wrappers.TransformAction(
            env, lambda _: action, gymnasium.spaces.Discrete(2)
        )

    ours, peer = playout.make_sb3(maker, 3, workers=0), DummyVecEnv([maker] * 3)
    ours.seed(5), peer.seed(5)
    np.testing.assert_equal(ours.reset(), dict(peer.reset()))
    for _ in range(40):
        (*mine, my_infos), (s, *theirs, infos) = (
            ours.step(np.ones(3, int)),
            peer.step(np.ones(3, int)),
        )
        np.testing.assert_equal(mine, [dict(s), *theirs])
        for key in ("terminal_observation", "sometimes"):
            np.testing.assert_equal(
                [info.get(key) for info in my_infos], [info.get(key) for info in infos]
            )
        assert [i.get("TimeLimit.truncated", False) for i in my_infos] == [
            i["TimeLimit.truncated"] for i in infos
        ]


@pytest.mark.parametrize(
    ("function", "package", "extra"),
    [("make_sb3", "stable_baselines3", "sb3"), ("make_pettingzoo", "pettingzoo", "pettingzoo")],
)
def test_a_missing_extra_is_named_with_its_install_command(function, package, extra):
    program = f"import sys, playout; sys.modules['{package}'] = None; playout.{function}"
    errors = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert f"pip install '.[{extra}]'" in errors.splitlines()[-1]


@pytest.mark.parametrize("buffer", [np.zeros((), int), torch.zeros((), dtype=torch.long)])
def test_an_action_that_waits_for_other_agents_is_kept_as_it_was_given(buffer):
    env = playout.make_pettingzoo("minirts", parallel=False, players="type=AI_NN,fs=50")
    env.reset(seed=0)
    for action in (1, 2):
        buffer[...] = action
        env.step(buffer)
    assert env._world._pool.tables.states["seats"]["action"].tolist() == [[1, 2]]
