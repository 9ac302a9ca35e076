import pytest
import torch
from toy_envs import Reuser
from toy_games import Counter, Pond, Relay

import playout
from playout import PlayoutError
from playout.learn.intervals import wilson_interval

RANDOM = "type=AI_RANDOM"


@pytest.mark.parametrize("num_games", [1, 7, 1024, 100_000])
def test_exactly_n_games_count_and_short_ones_are_not_favoured(num_games):
    result = playout.evaluate(
        Counter(short=1, long=100, players=RANDOM), num_eval=1501, num_games=num_games
    )
    assert result.games == 1501
    assert result.mean_length == result.mean_return == pytest.approx(50.5, abs=4)


def test_seats_swap_and_each_is_reported():
    result = playout.evaluate(
        Relay(), players="type=AI_LAST;type=AI_RANDOM", num_eval=7, num_games=4
    )
    assert (result.wins, result.losses, result.draws, result.win_rate) == (4, 3, 0, 4 / 7)
    assert [(row["seat"], row["wins"], row["losses"]) for row in result.by_seat] == [
        (0, 4, 0),
        (1, 0, 3),
    ]


def test_random_connect_four_gives_the_known_first_move_advantage():
    result = playout.evaluate("connect_four", players=RANDOM, num_eval=40_000)
    first, second = (row["wins"] / row["games"] for row in result.by_seat)
    assert (first, second) == pytest.approx((0.556, 0.441), abs=0.012)
    assert 0 < result.draws < 200
    assert result.wins + result.losses + result.draws == 40_000
    assert result.interval[0] < 0.5 - result.draws / 80_000 < result.interval[1]


def test_a_script_against_itself_on_paired_seeds_scores_one_half_and_repeats_are_no_evidence():
    result = playout.evaluate("minirts", players="type=AI_SIMPLE,fs=50", num_eval=100)
    assert (result.wins, result.duplicates, result.time_unit) == (result.losses, 50, "ticks")
    assert result.interval == wilson_interval(result.win_rate, 50)


def test_games_at_the_tick_limit_are_draws_and_are_reported():
    result = playout.evaluate("minirts", players="type=AI_RANDOM,fs=20", max_tick=100, num_eval=10)
    assert (result.draws, result.truncated, result.win_rate, result.median_length) == (
        10,
        10,
        0,
        100,
    )


@pytest.mark.parametrize(
    ("wins", "games", "published"),  # Newcombe (1998), table II, method 3.
    [
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
    ],
)
def test_the_interval_is_wilsons(wins, games, published):
    assert wilson_interval(wins / games, games) == pytest.approx(published, abs=1e-4)


def test_where_agents_die_the_figures_count_lives():
    result = playout.evaluate(Pond(), policy=lambda batch: {"a": 0}, num_eval=3)
    assert (result.games, result.truncated, result.duplicates) == (3 * 5, 15, 0)
    assert result.mean_return == result.mean_length > 30


def test_evaluation_never_replays_a_training_game_and_ignores_the_workers():
    def labels(batch):
        seen.update(batch["s"][:, 2].tolist())
        return {"a": 0}

    seen = set()
    first = playout.evaluate(Counter(), policy=labels, num_eval=64, workers=0)
    assert first == playout.evaluate(Counter(), policy=labels, num_eval=64, workers=3)
    with playout.GameContext(
        Counter(), {"actor": playout.Group(reply=["a"])}, num_games=64
    ) as context:
        assert len(seen) == 64 and seen.isdisjoint(context.wait()["s"][:, 2].tolist())


def test_two_checkpoints_meet_with_the_settings_that_they_trained_with(tmp_path):
    def run(name, fs):
        players = f"type=AI_NN,fs={fs};type=AI_SIMPLE,fs=20"
        return playout.train(
            "minirts", players=players, steps=0, num_games=2, num_eval=0, out=tmp_path / name
        ).path

    players = f"type=AI_NN;type=AI_NN,load={run('b', 70)},fow=f"
    state = torch.get_rng_state()
    result = playout.evaluate("minirts", run("a", 40), players=players, num_eval=4, max_tick=500)
    assert result.games == 4
    assert [part.split(",")[-1] for part in result.players.split(";")] == ["fs=40", "fs=70"]
    assert torch.equal(state, torch.get_rng_state())


def test_a_network_without_weights_is_refused():
    with pytest.raises(PlayoutError, match=r"needs a trained network.*AI_RANDOM, AI_SIMPLE"):
        playout.evaluate("minirts")


def test_a_game_that_does_not_end_is_an_error():
    with pytest.raises(PlayoutError, match="not ended after max_decisions=50"):
        playout.evaluate(Counter(short=0, long=0), policy=lambda batch: {"a": 0}, max_decisions=50)


def test_a_network_meets_other_keywords_than_it_trained_with_only_when_they_are_named(tmp_path):
    options = {"workers": 0, "num_games": 2, "num_eval": 2}
    run = playout.train(Reuser, env_kwargs={"length": 5}, steps=0, out=tmp_path, **options)
    assert (run.evaluation.mean_length, run.evaluation.protocol) == (5, {"length": 5})
    for keywords, length in (({"length": 2}, 2), ({}, 3)):
        assert playout.evaluate(Reuser, run, env_kwargs=keywords, **options).mean_length == length
    for game, given in [
        (Reuser, {"load": run, "env_kwargs": {"pause": 0}}),
        (Reuser, {"players": f"type=AI_NN,load={run.path}"}),
        (playout.make(Reuser), {"load": run}),
    ]:
        with pytest.raises(PlayoutError, match=r'trained with \{"length": 5\}, which env_kwargs'):
            playout.evaluate(game, **given, **options)
