import json
import math

import numpy as np
import pytest
from pytest import approx

import playout
from playout import PlayoutError
from playout.learn.ratings import elo_ratings

SCRIPTS = "type=AI_RANDOM,fs=50;type=AI_SIMPLE,fs=50;type=AI_HIT_AND_RUN,fs=50"


def test_two_players_differ_by_the_formula_with_the_binomial_error():
    elo, errors = elo_ratings(np.array([[0, 74.5], [24.5, 0]]), np.zeros((2, 2)))
    assert elo == approx(np.array([1, -1]) * 200 * math.log10(3))
    assert 2 * errors == approx(400 / math.log(10) / math.sqrt(100 * 0.75 * 0.25))


def test_a_clean_sweep_is_finite():
    elo, errors = elo_ratings(np.triu(np.full((4, 4), 1e6), 1), np.zeros((4, 4)))
    assert (np.diff(elo) < -1000).all() and np.isfinite([elo, errors]).all()


@pytest.mark.parametrize("draw_share", [0.0, 0.4])
def test_the_intervals_hold_the_true_ratings_95_times_in_a_hundred(draw_share):
    rng, truth, held = np.random.default_rng(0), np.array([-130.0, -20, 30, 120]), []
    for _ in range(300):
        wins, draws = np.zeros((2, 4, 4))
        for one, other in zip(*np.triu_indices(4, 1), strict=True):
            points = 1 / (1 + 10 ** ((truth[other] - truth[one]) / 400))
            drawn = draw_share * 2 * min(points, 1 - points)
            shares = [points - drawn / 2, 1 - points - drawn / 2, drawn]
            wins[one, other], wins[other, one], draws[one, other] = rng.multinomial(200, shares)
        elo, errors = elo_ratings(wins, draws + draws.T)
        held.append(abs(elo - truth) < 1.96 * errors)
    assert np.mean(held) == approx(0.95, abs=0.02)


def test_each_cell_is_the_match_that_eval_plays(cli):
    code, out, _ = cli("eval", "minirts", "--players", SCRIPTS, "--num_eval", 100, "--json")
    table = json.loads(out)
    assert code == 0 and table["names"] == ["random", "simple", "hit_and_run"]
    pair = "type=AI_SIMPLE,fs=50;type=AI_HIT_AND_RUN,fs=50"
    alone = playout.evaluate("minirts", players=pair, num_eval=100, seed=2)
    assert (table["wins"][1][2], table["wins"][2][1]) == (alone.wins, alone.losses)
    assert table["win_rate"][1] == [table["wins"][1][0] / 100, None, alone.win_rate]
    assert table["elo"] == sorted(table["elo"]) and sum(table["elo"]) == approx(0, abs=1e-6)


def test_checkpoints_scripts_and_searches_meet_and_the_best_is_listed_first(tmp_path):
    options = {"num_games": 16, "num_eval": 0, "workers": 0, "torch_threads": 1}
    run = playout.train("connect_four", out=tmp_path / "novice", steps=0, **options)
    players = f"type=AI_NN,load={run.path};type=AI_NN;type=AI_RANDOM;type=AI_MCTS"
    table = playout.evaluate(
        "connect_four", run, players=players, num_eval=10, mcts_simulations=200
    )
    assert (
        table.names == ["novice", "nn", "random", "mcts"] and "simulations=200" in table.players[3]
    )
    assert str(table).splitlines()[2].startswith("mcts ") and len(table.matches) == 6


def test_repeated_games_are_no_evidence(tmp_path):
    options = {"num_games": 16, "num_eval": 0, "workers": 0, "torch_threads": 1}
    run = playout.train("connect_four", out=tmp_path, steps=0, **options)
    given = {"players": "type=AI_NN;type=AI_NN", "greedy": True, "round_robin": True}
    few, many = (playout.evaluate("connect_four", run, num_eval=n, **given) for n in (4, 400))
    assert np.array(few.elo_interval) == approx(np.array(many.elo_interval))


@pytest.mark.parametrize(
    ("game", "options", "words"),
    [
        ("minirts", {"players": f"{SCRIPTS};type=AI_NN"}, "needs a trained network"),
        ("minirts", {"players": SCRIPTS, "side": "simple"}, "takes no side"),
        ("minirts", {"players": SCRIPTS, "mcts_puct": 2.0}, "no player is of type AI_MCTS"),
        ("minirts", {"players": "type=AI_SIMPLE,name=a;" * 3}, "different names"),
        ("tower_defense", {"players": "type=AI_RANDOM;" * 3}, "seats that are alike"),
        ("cartpole", {"players": "type=AI_RANDOM;" * 3}, "1 seat"),
    ],
)
def test_a_round_robin_that_cannot_work_is_refused_before_its_first_game(game, options, words):
    with pytest.raises(PlayoutError, match=words):
        playout.evaluate(game, num_eval=10**9, **options)
