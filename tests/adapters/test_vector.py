import functools

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from toy_envs import Ledger, Nested, Reuser, Shifts
from toy_games import Aim, Counter, Pond

import playout
from playout import PlayoutError

CLASSIC = ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"]
TOY_TEXT = [
    name for name, spec in gymnasium.registry.items() if "toy_text" in str(spec.entry_point)
]
MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]


def assert_identical(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, np.ndarray) and theirs.dtype != object:
        np.testing.assert_array_equal(ours, theirs, strict=True)
    elif isinstance(theirs, tuple | list | np.ndarray):
        for mine, other in zip(ours, theirs, strict=True):
            assert_identical(mine, other)
    else:
        assert ours == theirs


def same_finals(result, space):
    """Sync passes a last observation on in whatever types the environment used."""
    finals = result[-1].get("final_obs", [])
    for game, final in enumerate(finals):
        if final is not None:
            finals[game] = gymnasium.spaces.flatten(space, final)
    return result


class SyncWithWholeChances(SyncVectorEnv):
    """FrozenLake's `prob` is an int after a reset, to which Sync would cut another game's 1/3."""

    def _add_info(self, infos, info, game):
        if "prob" in infos and isinstance(info.get("prob"), float):
            infos["prob"] = infos["prob"].astype(float)
        return super()._add_info(infos, info, game)


def compare_with_sync(game, maker, mode, steps, change=lambda actions: actions, **options):
    peer = SyncWithWholeChances([maker] * 5, autoreset_mode=mode)
    with playout.make_vec(game, 5, autoreset_mode=mode, **options) as ours:
        for name in ("observation_space", "single_action_space", "action_space", "metadata"):
            assert getattr(ours, name) == getattr(peer, name)
        peer.action_space.seed(0)
        endings, space = 0, peer.single_observation_space
        for seed in (7, None, [3, None, 1, 1, 0]):
            assert_identical(ours.reset(seed=seed), peer.reset(seed=seed))
            for _ in range(steps):
                actions = change(peer.action_space.sample())
                result = same_finals(peer.step(actions), space)
                assert_identical(same_finals(ours.step(actions), space), result)
                endings += (result[2] | result[3]).sum()
            some = np.array([True, False, False, True, False])
            assert_identical(*(env.reset(options={"reset_mask": some}) for env in (ours, peer)))
    assert endings >= 5


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", CLASSIC + TOY_TEXT)
def test_trajectories_equal_sync_vector_envs(name, mode):
    maker = functools.partial(gymnasium.make, name, max_episode_steps=30)
    workers = 2 if (name, mode) in [("CartPole-v1", MODES[0]), (TOY_TEXT[-1], MODES[1])] else 0
    compare_with_sync(f"gym:{name}", maker, mode, 70, workers=workers, max_episode_steps=30)


def test_doubles_outside_the_limits_reach_the_environment_as_they_are():
    maker = functools.partial(gymnasium.make, "Pendulum-v1", max_episode_steps=9)
    compare_with_sync(
        maker, maker, MODES[0], 20, lambda actions: actions * np.float64(1.7), workers=0
    )


@pytest.mark.parametrize(
    ("mixed", "mode", "workers"), [(True, MODES[0], 2), (False, MODES[1], 3), (True, MODES[1], 0)]
)
def test_nested_spaces_and_occasional_infos_equal_sync_vector_envs(mixed, mode, workers):
    compare_with_sync(lambda: Nested(mixed), lambda: Nested(mixed), mode, 20, workers=workers)


@pytest.mark.parametrize("workers", [0, 2])
def test_the_last_observation_and_info_are_from_before_a_reset_that_reuses_them(workers):
    with playout.make_vec(Reuser, 2, autoreset_mode="same_step", workers=workers) as envs:
        first, _ = envs.reset(seed=0)
        results = [envs.step(np.array([-1, 1])) for _ in range(3)]
    observations, rewards, terminated, _, infos = results[-1]
    assert (rewards.tolist(), terminated.tolist()) == ([-1, 1], [True, True])
    np.testing.assert_equal(np.stack(infos["final_obs"]), first + np.float32([3, 0]))
    assert infos["final_info"]["nested"]["count"].tolist() == [3, 3]
    assert (observations[:, 0].tolist(), infos["nested"]["count"].tolist()) == ([0, 0], [0, 0])
    assert [result[0][0, 0] for result in results] == [1, 2, 0]


def test_each_game_can_have_its_own_settings_and_be_called():
    makers = [functools.partial(Reuser, length=length) for length in (1, 2, 5)]
    with playout.make_vec(makers, 3, workers=2) as envs:
        envs.reset()
        assert envs.step(np.zeros(3, int))[2].tolist() == [True, False, False]
        envs.set_attr("length", [4, 4, 2])
        assert envs.get_attr("length") == (4, 4, 2)
        assert envs.step(np.zeros(3, int))[2].tolist() == [False, False, True]
        assert [info for _, info in envs.call("reset", seed=1)] == [{"nested": {"count": 0}}] * 3
        with pytest.raises(AttributeError, match="colour"):
            envs.get_attr("colour")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["cartpole", "connect_four", "minirts"])
def test_a_compiled_vector_equals_a_sync_vector_of_its_single_environments(name, mode):
    options = {"max_tick": 600} if name == "minirts" else {}
    peer = SyncVectorEnv(
        [lambda: gymnasium.make(f"playout/{name}-v0", **options)] * 4, autoreset_mode=mode
    )
    with playout.make_vec(name, 4, autoreset_mode=mode, **options) as ours:
        assert_identical(ours.reset(seed=3)[0], peer.reset(seed=3)[0])
        peer.action_space.seed(0)
        for _ in range(150):
            actions = peer.action_space.sample()
            mine, other = ours.step(actions), peer.step(actions)
            assert_identical(mine[:4], other[:4])
            assert_identical(mine[4].get("final_obs"), other[4].get("final_obs"))
        assert ours.illegal_actions == sum(peer.get_attr("illegal_actions"))


def test_a_compiled_game_keeps_gymnasiums_restart_conventions_and_seeding():
    def play(mode, seed):
        with playout.make_vec(Counter(short=2, long=2), 2, autoreset_mode=mode) as envs:
            return envs.reset(seed=seed)[0], [envs.step(np.array([1, 2])) for _ in range(4)]

    start, steps = play("next_step", 10)
    assert [(s[1, :2].tolist(), r[1], done[1]) for s, r, done, *_ in steps] == [
        ([1, 2], 1, False),
        ([2, 4], 1, True),
        ([0, 0], 0, False),
        ([1, 2], 1, False),
    ]
    shifted, steps = play("same_step", 11)
    assert [s[1, 0] for s, *_ in steps] == [1, 0, 1, 0]
    assert steps[1][4]["final_obs"][1][:2].tolist() == [2, 4]
    assert shifted[0, 2] == start[1, 2] != start[0, 2]
    assert play("next_step", None)[0][0, 2] != play("next_step", None)[0][0, 2]


@pytest.mark.parametrize("mode", MODES)
def test_an_illegal_move_forfeits_and_is_counted(mode):
    with playout.make_vec("connect_four", 64, autoreset_mode=mode) as envs:
        _, infos = envs.reset(seed=0)
        forfeits, terminated = 0, np.zeros(64, bool)
        for _ in range(30):
            restarting = terminated & (mode == AutoresetMode.NEXT_STEP)
            is_illegal = (infos["action_mask"][:, 0] == 0) & ~restarting
            _, rewards, terminated, _, infos = envs.step(np.zeros(64, int))
            assert infos.get("illegal_action", np.zeros(64, bool)).tolist() == is_illegal.tolist()
            assert (rewards[is_illegal] == -1).all() and terminated[is_illegal].all()
            forfeits += is_illegal.sum()
        assert envs.illegal_actions == forfeits > 10


def test_without_a_winner_an_illegal_choice_becomes_the_lowest_legal_one():
    with playout.make_vec(Aim(), 50) as envs:
        goals = envs.reset(seed=0)[0].argmax(1)
        _, rewards, *_ = envs.step(np.stack([goals, np.zeros(50, int)], 1))
        assert (rewards.tolist(), envs.illegal_actions) == ((1.0 + (goals == 0)).tolist(), 50)


def test_a_simulator_and_a_pettingzoo_game_with_one_learner_are_vectors_too():
    with playout.make_vec(Ledger, 2, workers=0) as envs:
        envs.reset(seed=0)
        assert envs.step(np.array([2, 5]))[0].tolist() == [[1, 2], [1, 5]]
    with playout.make_vec(
        Shifts, 2, players="type=AI_RANDOM;type=AI_NN;type=AI_RANDOM", workers=0
    ) as envs:
        assert envs.reset(seed=0)[0].tolist() == [2, 2]
        steps = [envs.step(np.array([3, 3])) for _ in range(3)]
    assert [(s[0], r[0], done[0]) for s, r, done, *_ in steps] == [
        (3, 103, False),
        (4, 3, True),
        (2, 0, False),
    ]


@pytest.mark.parametrize("game", ["cartpole", "gym:CartPole-v1"])
def test_bad_actions_and_calls_are_refused_and_change_nothing(game):
    with playout.make_vec(game, 2, workers=0, autoreset_mode="disabled") as envs:
        with pytest.raises(PlayoutError, match="reset"):
            envs.step([0, 0])
        envs.reset(seed=0)
        for actions, cause in [
            ([0, 2], r"game 1 is 2, outside Discrete\(2\)"),
            ([0], r"shape \[1\], not \[2\]"),
            ([0.0, 1.0], "float64"),
        ]:
            with pytest.raises(PlayoutError, match=cause):
                envs.step(actions)
        while not envs.step([0, 0])[2].any():
            pass
        with pytest.raises(PlayoutError, match="must be reset"):
            envs.step([0, 0])


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("connect_four", {"players": "type=AI_NN"}, "exactly one AI_NN seat.*has 2"),
        (Pond(), {}, "make_pettingzoo"),
        ("cartpole", {"autoreset_mode": "never"}, "autoreset_mode 'never'"),
        (Counter(), {"render_mode": "rgb_array"}, "render_mode"),
        ("gym:CartPol-v1", {}, "Did you mean.*CartPole"),
        ("gym:CartPole-v1", {"gravity": 1}, "unexpected keyword argument 'gravity'"),
        ([Reuser] * 3, {}, "3 functions were given for 2 games"),
    ],
)
def test_a_vector_that_cannot_work_is_refused(game, options, cause):
    with pytest.raises(PlayoutError, match=cause):
        playout.make_vec(game, 2, **options)


def test_after_ctrl_c_in_a_step_a_reset_is_needed_and_brings_the_games_back_in_step(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    with playout.make_vec(Reuser, 4, workers=2) as envs:
        envs.reset()
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(envs._stepper.pool, "receive", interrupt)
            envs.step([0] * 4)
        with pytest.raises(PlayoutError, match="interrupted"):
            envs.step([0] * 4)
        counts = [envs.reset()[0], envs.step([0] * 4)[0], envs.step([0] * 4)[0]]
    assert [s[:, 0].tolist() for s in counts] == [[0] * 4, [1] * 4, [2] * 4]


def test_games_that_are_given_no_seed_never_share_one():
    with playout.make_vec(Reuser, 5, workers=0) as envs:
        envs.reset()
        assert np.diff(envs.get_attr("np_random_seed")).tolist() == [1] * 4


@pytest.mark.parametrize(
    "values",
    [
        (0, 0.5),
        (True, 7),
        (np.int8(1), 300),
        (1.5, None),
        (1, "2"),
        (np.zeros(2, int), np.array([0.5, 1.5])),
        (np.zeros(2), np.ones(1)),
    ],
    ids=str,
)
def test_an_info_whose_type_differs_between_games_keeps_its_values(values):
    def maker(value):
        (env := Reuser()).info["mixed"] = value
        return env

    with playout.make_vec([lambda one=one: maker(one) for one in values], 2, workers=0) as envs:
        np.testing.assert_equal(list(envs.reset()[1]["mixed"]), list(values))


class Formed(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, dtype, form):
        self.observation_space, self.form = gymnasium.spaces.Box(0, 9, (3,), dtype), form

    def reset(self, *, seed=None, options=None):
        return self.form(np.arange(1, 4).astype(self.observation_space.dtype)), {}


@pytest.mark.parametrize("dtype", ["f2", "f4", "u1", "i8", np.dtype("f4").newbyteorder("<"), ">i4"])
@pytest.mark.parametrize(
    "form", [np.asarray, np.ndarray.tolist, np.float64, lambda s: s[::-1].repeat(2)[::-2]]
)
def test_a_vector_arrives_with_its_values_in_whatever_form(dtype, form):
    with playout.make_vec(functools.partial(Formed, dtype, form), 2, workers=0) as envs:
        assert envs.reset()[0].tolist() == [[1, 2, 3]] * 2
