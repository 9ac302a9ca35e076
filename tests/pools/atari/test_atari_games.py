"""Atari games against ale-py's own vector environment."""

import numpy as np
import pytest
from ale_py.vector_env import AtariVectorEnv

import playout
from playout.common.errors import PlayoutError
from playout.pools.atari.console import STUCK_AFTER, Console
from playout.pools.seeds import derived_seed

STICKY = {"repeat_action_probability": 0.25, "noop_max": 0, "use_fire_reset": False}
CLASSIC = {"noop_max": 30, "use_fire_reset": True, "life_loss_info": True}
SHORT = {"max_frames": 150}, {"max_num_frames_per_episode": 150}
ROW = ["id", "s", "a", "r", "terminal", "truncated", "final_s", "seq", "entity", "game_counter"]


def play(game, decisions, *, num_games=1, batchsize=128, choose=None, meddle=None, **options):
    """Return each game's rows as a dict of arrays, and the finished episodes."""
    groups = {
        "actor": playout.Group(batchsize=batchsize, input=["id", "seq"], reply=["a"]),
        "rows": playout.Group(input=ROW),
    }
    batches, episodes = [], []
    choose = choose or (lambda batch: (batch["seq"] // 3 + batch["id"]) % 4)
    with playout.GameContext(
        game, groups, num_games=num_games, use_numpy=True, **options
    ) as context:
        context.reg_callback("actor", lambda batch: {"a": choose(batch)})
        context.reg_callback("rows", batches.append)
        context.on_episodes(episodes.extend)
        while context.stats.decisions < decisions * num_games and context.run():
            if meddle and context.stats.decisions >= decisions * num_games // 2:
                meddle = meddle(context)
        context.flush()
    rows = {key: np.concatenate([batch[key] for batch in batches]) for key in ROW}
    return [{k: v[rows["id"] == i] for k, v in rows.items()} for i in range(num_games)], episodes


@pytest.mark.parametrize(
    ("name", "mode", "ours", "theirs"),
    [
        ("pong", "NextStep", SHORT[0], STICKY | SHORT[1]),
        ("breakout", "SameStep", {"preset": "classic"}, CLASSIC),
        ("ms_pacman", "NextStep", {"reward_clip": 0}, STICKY | {"reward_clipping": False}),
        (
            "qbert",
            "SameStep",
            {"frame_skip": 3, "hist_len": 2},
            STICKY | {"frameskip": 3, "stack_num": 2},
        ),
        (
            "seaquest",
            "SameStep",
            SHORT[0] | {"colour": True, "frame_height": 105, "frame_width": 80},
            STICKY | SHORT[1] | {"grayscale": False, "img_height": 105, "img_width": 80},
        ),
    ],
)
def test_make_vec_equals_ale_py(name, mode, ours, theirs):
    reference = AtariVectorEnv(name, 2, autoreset_mode=mode, **theirs)
    with playout.make_vec(f"atari:{name}", 2, autoreset_mode=mode, **ours) as games:
        assert games.observation_space == reference.observation_space
        assert np.array_equal(games.reset(seed=7)[0], reference.reset(seed=7)[0])
        rng, events = np.random.default_rng(0), 0
        for _ in range(220):
            actions = rng.integers(games.single_action_space.n, size=2)
            (*got, info), (*wanted, their_info) = games.step(actions), reference.step(actions)
            assert all(map(np.array_equal, got, wanted))
            events += np.count_nonzero(got[1:])
            for game in np.flatnonzero(got[3]) if mode == "SameStep" else ():
                assert np.array_equal(info["final_obs"][game], their_info["final_obs"][game])
    assert events


def test_context_rows_equal_ale_py_and_scores_are_raw_and_whole():
    game = playout.make("atari:space_invaders", preset="classic", frame_skip=8)
    (rows,), episodes = play(game, 600, seed=3, max_episodes=1)
    reference = AtariVectorEnv("space_invaders", 1, frameskip=8, reward_clipping=False, **CLASSIC)
    frames, score = reference.reset(seed=derived_seed(3, 0, 0))[0], 0
    for step, action in enumerate(rows["a"]):
        assert np.array_equal(rows["s"][step], frames[0])
        frames, reward, terminal, _, info = reference.step(np.array([action]))
        assert (rows["r"][step], rows["terminal"][step]) == (np.sign(reward), terminal)
        assert np.array_equal(rows["final_s"][step], frames[0] * terminal)
        score += reward.item()
    assert info["lives"] == 0 and rows["terminal"].sum() == 3
    assert np.array_equal(rows["entity"][1:], rows["terminal"].cumsum()[:-1])
    assert [(one["score"], one["length"]) for one in episodes] == [(score, len(rows["a"]))]
    assert score > 4 * rows["r"].sum() > 0


@pytest.fixture(scope="module")
def short_games():
    game = playout.make("atari:breakout", max_frames=100)
    return game, play(game, 60, num_games=3, workers=2, cohorts=1)[0]


def assert_same(one, other, count=55):
    for key in ROW:
        assert np.array_equal(one[key][:count], other[key][:count]), key


@pytest.mark.parametrize("options", [{"workers": 0, "cohorts": 3}, {"batchsize": 1, "workers": 64}])
def test_trajectories_do_not_depend_on_workers_or_cohorts(short_games, options):
    game, expected = short_games
    for one, other in zip(play(game, 60, num_games=3, **options)[0], expected, strict=True):
        assert_same(one, other)


def test_a_new_game_sees_nothing_of_the_old_one(short_games):
    rows = short_games[1][0]
    assert np.flatnonzero(rows["truncated"]).tolist() == [24, 49]
    assert rows["s"][25, -1].any() and not rows["s"][25, :-1].any()
    assert (rows["seq"][25], rows["game_counter"][25]) == (0, 1)


def test_resetting_one_game_leaves_the_others_alone(short_games):
    game, expected = short_games
    rows, episodes = play(game, 60, num_games=3, meddle=lambda context: context.reset([1]))
    assert_same(rows[0], expected[0])
    assert_same(rows[2], expected[2])
    assert np.flatnonzero(rows[1]["seq"] == 0).tolist()[:3] == [0, 25, 30]
    assert {one["length"] for one in episodes} == {25}  # The cut game is no score.


def test_next_step_mode_goes_on_with_the_next_life():
    with playout.make_vec("atari:breakout", 1, preset="classic", render_mode="rgb_array") as games:
        games.reset(seed=0)
        terminal = [False]
        while not terminal[0]:
            last, _, terminal, _, info = games.step([1])
        first, reward, terminal, _, info = games.step([1])
        assert np.array_equal(first, last) and (reward, terminal, info["lives"]) == (0, False, 4)
        assert np.array_equal(games.render()[0], np.stack([first[0, -1]] * 3, -1))


def test_stable_baselines_logs_whole_raw_games():
    from playout.adapters.sb3 import make_sb3

    games = make_sb3("atari:space_invaders", 1, preset="classic", frame_skip=8, seed=0)
    games.reset()
    infos, clipped, steps = [], 0, 0
    while len(infos) < 3:
        _, reward, done, info = games.step(np.array([1]))
        clipped, steps = clipped + reward[0], steps + 1
        infos += info if done[0] else []
    games.close()
    assert ["episode" in info for info in infos] == [False, False, True]
    assert infos[2]["episode"]["l"] == steps and infos[2]["episode"]["r"] >= 5 * clipped > 0


def test_the_breaker_acts_only_after_thirty_equal_choices():
    def screens(**options):
        console = Console(playout.make("atari:breakout", **options))
        console.start(0, [0], is_random=False)
        for action in [0] * STUCK_AFTER + [2] + [0] * (STUCK_AFTER + 8):
            console.begin_step(action)
            console.finish_step()
            yield console.frames

    equal = list(map(np.array_equal, screens(), screens(env_eval_only=True)))
    assert all(equal[: 2 * STUCK_AFTER + 1]) and not equal[-1]


def test_bad_actions_and_snapshots_are_refused_and_the_games_go_on():
    groups = {"actor": playout.Group(reply=["a"])}
    with playout.GameContext("atari:pong", groups, num_games=1, use_numpy=True) as context:
        batch = context.wait()
        for action in (6, -1):
            with pytest.raises(PlayoutError, match=str(action)):
                context.steps(batch, {"a": [action]})
        with pytest.raises(PlayoutError, match=r"cannot be copied.*sticky"):
            context.snapshot()
        context.steps(batch, {"a": [5]})
        assert context.wait().size == 1
    with playout.make_vec("atari:pong", 1) as games:
        games.reset()
        with pytest.raises(PlayoutError, match="6"):
            games.step([6])
        assert games.step([5])[0].any()


def test_an_interrupted_step_never_leaves_a_wait_that_hangs(monkeypatch):
    def interrupted(console, finish=Console.finish_step):
        finish(console)
        raise KeyboardInterrupt

    with playout.make_vec("atari:pong", 2) as games:
        games.reset()
        monkeypatch.setattr(Console, "finish_step", interrupted)
        with pytest.raises(KeyboardInterrupt):
            games.step([0, 0])
        with pytest.raises(PlayoutError, match="interrupted"):
            games.reset()
