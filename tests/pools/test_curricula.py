"""Scripted openings, a scheduled mix of opponents, and shuffled seats."""

import math

import numpy as np
import pytest
from pytest import approx
from rts_scenes import RANGED

import playout
from playout import PlayoutError
from playout.games.opening import opening_length
from playout.games.rts.mini.scripts import Style
from playout.learn.config import draft

OPENING = "type=AI_NN,fs=50,args=backup/AI_SIMPLE|start/500|decay/0.5;type=AI_SIMPLE,fs=20"


def play(game, episodes, num_games=200):
    """Return the learner's rows, and everyone's episodes."""
    keys, rows, ended = ["s", "id", "seq", "seat", "game_counter"], [], []
    groups = {"actor": playout.Group(batchsize=num_games, input=keys, reply=["a"])}
    options = {"max_episodes": episodes, "workers": 0, "use_numpy": True, "keep_states": True}
    with playout.GameContext(game, groups, num_games=num_games, **options) as context:
        context.reg_callback("actor", lambda batch: rows.append(batch) or {"a": 0})
        context.on_episodes(ended.append)
        while context.run():
            pass
    return {key: np.concatenate([row[key] for row in rows]) for key in keys}, np.concatenate(ended)


def test_elfs_opening_of_500_ticks_is_gone_after_228_games():
    longest = [
        max(opening_length(500, 0.99, n, np.uint64(d)) for d in range(501))
        for n in (0, 1, 227, 228)
    ]
    assert longest == [0, 495, 1, 0]


def test_the_learner_takes_over_at_a_uniform_tick_that_decays():
    rows, _ = play(playout.make("minirts", players=OPENING, max_tick=600), episodes=3)
    ticks = np.round(rows["s"][:, 0] * 5000)
    for episode, start in enumerate([0, 250, 125]):
        first = ticks[(rows["seq"] == 0) & (rows["game_counter"] == episode)]
        possible = [max(50, 50 * math.ceil(tick / 50)) for tick in range(start + 1)]
        assert len(first) == 200 and set(first) == set(possible)
        assert first.mean() == approx(np.mean(possible), abs=12)


def test_the_opening_is_played_as_the_script_would_play_it():
    players = "type=AI_NN,fs=50,backup=AI_HIT_AND_RUN,start=1000000;type=AI_SIMPLE,fs=20"
    _, ended = play(playout.make("minirts", players=players, max_tick=2000), 2, num_games=8)
    scripts = playout.make(
        "minirts", players="type=AI_HIT_AND_RUN,fs=50;type=AI_SIMPLE,fs=20", max_tick=2000
    )
    theirs = []
    options = {"num_games": 8, "max_episodes": 2, "workers": 0, "keep_states": True}
    with playout.GameContext(scripts, {}, **options) as context:
        context.on_episodes(theirs.append)
        context.run()
    ours, theirs = (
        {
            one["id"]: one["state"]["units"][["x", "y", "hp"]].tolist()
            for one in episodes
            if one["game_counter"] == 1
        }
        for episodes in (ended, np.concatenate(theirs))
    )
    assert ours == theirs and (ended["state"]["units"]["kind"] == RANGED).any()


def test_any_compiled_game_can_have_an_opening():
    game = playout.make(
        "connect_four", players="type=AI_NN,backup=AI_RANDOM,start=6;type=AI_RANDOM"
    )
    groups = {
        "actor": playout.Group(
            batchsize=99, input=["s", "legal", "seq", "game_counter"], reply=["a"]
        )
    }
    discs = set()
    with playout.GameContext(game, groups, num_games=99, workers=0, use_numpy=True) as context:
        for _ in range(40):
            batch = context.wait()
            first = batch["s"][(batch["seq"] == 0) & (batch["game_counter"] > 0)]
            discs |= set(first[:, :2].sum((1, 2, 3)).tolist())
            context.steps(batch, {"a": batch["legal"].argmax(1)})
    assert discs == {0, 2, 4, 6}


@pytest.mark.parametrize(
    ("ratio", "change", "shares"),
    [(100, -20, [1, 0.8, 0.6, 0.5, 0.5]), (0, 30, [0, 0.3, 0.5, 0.5, 0.5])],
)
def test_the_mix_of_opponents_moves_to_even_and_stays_there(ratio, change, shares):
    game = playout.make("minirts", simple_ratio=ratio, ratio_change=change, max_tick=50)
    _, ended = play(game, 5, num_games=1000)
    is_simple = ended["state"]["drawn_style"] == Style.SIMPLE
    assert [is_simple[ended["game_counter"] == n].mean() for n in range(5)] == approx(
        shares, abs=0.05
    )


def test_a_drawn_opponent_plays_as_that_script():
    options = {
        "players": "type=AI_RANDOM,fs=50;type=AI_SIMPLE,fs=20",
        "num_eval": 1500,
        "workers": 0,
    }
    drawn = playout.evaluate("minirts", simple_ratio=0, **options)
    assert drawn.median_length == approx(2077, rel=0.06) and drawn.protocol == {"simple_ratio": 0}


def test_shuffled_seats_are_drawn_for_each_episode_and_rows_follow_the_player():
    rows, ended = play(playout.make("minirts", shuffle_player=True, max_tick=100), 4)
    own = np.sort(ended[ended["player"] == 0], order=["id", "game_counter"])
    seats = own["seat"].reshape(200, 4)
    assert seats.mean() == approx(0.5, abs=0.06)
    assert (seats[:, 1:] != seats[:, :-1]).mean() == approx(0.5, abs=0.06)
    assert (rows["seat"] == seats[rows["id"], rows["game_counter"]]).all() and len(
        rows["id"]
    ) == 1600
    with pytest.raises(PlayoutError, match="shuffle_player and the adapters"):
        playout.make_vec("minirts", 2, shuffle_player=True)


def test_a_run_is_judged_and_loaded_without_its_curricula(tmp_path):
    curricula = {
        "players": OPENING,
        "simple_ratio": 10,
        "material_reward": 0.01,
        "shuffle_player": True,
    }
    run = playout.train(
        "minirts", out=tmp_path, steps=2000, num_games=16, num_eval=50, workers=0, **curricula
    )
    loaded = playout.evaluate("minirts", run, num_eval=50, workers=0)
    assert loaded == run.evaluation and loaded.protocol == {} and "backup" not in loaded.players
    assert loaded.mean_return == (loaded.wins - loaded.losses) / 50


def test_a_game_object_gets_its_recipes_help_unless_it_has_its_own():
    def reward(**options):
        game = playout.make("minirts", max_unit_cmd=2, **options)
        return draft(game, {}).complete({}).game.material_reward

    assert (reward(), reward(material_reward=0.5)) == (0.002, 0.5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"players": OPENING.replace("AI_NN", "AI_RANDOM")}, "backup and an evaluation"),
        ({"simple_ratio": 0, "ratio_change": 1}, "ratio_change and an evaluation"),
        ({"simple_ratio": 0, "players": "type=AI_SIMPLE;" * 3}, "simple_ratio and a round robin"),
    ],
)
def test_an_evaluation_refuses_what_it_would_misreport(options, words):
    with pytest.raises(PlayoutError, match=words):
        playout.evaluate("minirts", **options)


@pytest.mark.parametrize(
    ("game", "player", "words"),
    [
        ("minirts", "backup=AI_SIMPLE", "backup needs a start"),
        ("minirts", "start=5", "start and decay need a backup"),
        ("minirts", "backup=AI_SMART,start=5", "AI_SMART.*AI_SIMPLE"),
        ("minirts", "args=backup/AI_SIMPLE|start/5|delay/0.9", "not 'delay/0.9'"),
        ("minirts", "backup=AI_SIMPLE,start=5,decay=2", "decay must be from 0 to 1"),
        ("mmo", "backup=AI_FORAGER,start=5", "lasts an episode"),
        ("gym:CartPole-v1", "backup=AI_RANDOM,start=5", "backup"),
    ],
)
def test_a_bad_opening_is_refused(game, player, words):
    with pytest.raises(PlayoutError, match=words):
        playout.make(game, players=f"type=AI_NN,{player}")
