"""Training against frozen checkpoints, past versions and scripts."""

import json

import numpy as np
import pytest
from toy_envs import Pennies
from toy_games import Relay

import playout
from playout import PlayoutError
from playout.learn.experience.league import League
from playout.learn.run_folder import open_checkpoint

SMALL = {
    "num_games": 32,
    "T": 9,
    "num_eval": 0,
    "torch_threads": 1,
    "workers": 0,
    "log_steps": 2048,
}
RANDOM = "type=AI_NN;type=AI_RANDOM"


def train(out, game="connect_four", **options):
    return playout.train(game, out=out, quiet=True, **SMALL | options)


def stored(run, prefix):
    checkpoint = open_checkpoint(run)
    both = checkpoint.arrays | checkpoint.tensors
    return {key.removeprefix(prefix): both[key].tolist() for key in both if key.startswith(prefix)}


def metrics(run):
    return [json.loads(line) for line in (run.path / "metrics.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def rival(tmp_path_factory):
    return train(tmp_path_factory.mktemp("runs") / "rival", steps=20_000, players=RANDOM)


def test_it_learns_to_beat_a_frozen_checkpoint_which_stays_as_it_was(rival, tmp_path):
    players = f"type=AI_NN,load={rival.path};type=AI_NN"
    run = train(tmp_path, steps=60_000, players=players, load=rival, num_games=128, num_eval=400)
    assert run.evaluation.interval[0] > 0.6  # Both began with the same weights.
    assert [row["games"] for row in run.evaluation.by_seat] == [200, 200]
    assert stored(run, "experience.league.0.weights.") == stored(rival, "policy.")
    again = playout.evaluate("connect_four", run, num_eval=400, side="player1", workers=0)
    assert again.wins == run.evaluation.wins


def test_opponents_are_met_by_their_weights_from_both_seats(rival, tmp_path, monkeypatch):
    seen, count = [], League.count

    def spy(league, episodes):
        names = np.array([player.name for player in league._context.players])
        seen.extend(zip(names[episodes["player"]], episodes["seat"], strict=True))
        count(league, episodes)

    monkeypatch.setattr(League, "count", spy)
    league = (
        f"type=AI_RANDOM,weight=3;type=AI_NN,load={rival.path};type=AI_RANDOM,name=never,weight=0"
    )
    run = train(tmp_path, steps=15_000, players=RANDOM, league=league, league_focus=0.0)
    shares = {key: 2 * seen.count(key) / len(seen) for key in set(seen) if key[0] != "player0"}
    wanted = {"random": 3 / 8, "rival": 1 / 8}
    assert shares == pytest.approx(
        {(k, seat): wanted[k] for k in wanted for seat in (0, 1)}, abs=0.06
    )
    last = metrics(run)[-2]
    assert last["win_rate_vs_random"] > last["win_rate_vs_rival"]


def test_focus_turns_to_the_opponent_who_is_not_beaten_yet(tmp_path):
    league = "type=AI_RANDOM,fs=5000;type=AI_HIT_AND_RUN,fs=20"  # The first hardly plays.
    games = {}
    for focus in (0.0, 4.0):
        run = train(
            tmp_path / str(focus), "minirts", steps=30_000, league=league, league_focus=focus
        )
        (_, easy), (_, hard) = stored(run, "experience.league.")["results"]
        games[focus] = hard / (easy + hard)
    assert games[0.0] < 0.6 < 0.7 < games[4.0]


def test_the_first_place_has_the_latest_copy_and_the_others_earlier_ones(tmp_path):
    options = {"players": RANDOM, "past_versions": 3, "past_steps": 256, "width": 4}
    run = train(tmp_path, steps=1280, checkpoint_minutes=0, keep_checkpoints=1000, **options)
    versions = [stored(path, "policy.") for path in sorted(run.path.glob("checkpoints/*"))]
    ages = [
        versions.index(stored(run, f"experience.league.{place}.weights.")) for place in range(3)
    ]
    assert ages[0] == len(versions) - 1 and len(set(ages)) == 3
    assert any("win_rate_vs_past" in row for row in metrics(run))


@pytest.mark.parametrize("more", [{}, {"recurrent": True}, {"method": "q_learning"}], ids=str)
def test_a_resumed_league_equals_an_unbroken_one(rival, tmp_path, more):
    league = f"type=AI_RANDOM;type=AI_NN,load={rival.path}"
    options = {"players": RANDOM, "league": league, "past_versions": 2, "past_steps": 512, **more}
    whole = train(tmp_path / "whole", steps=4096, **options)
    train(tmp_path / "parts", steps=2048, **options)
    parts = playout.train(
        "connect_four", out=tmp_path / "parts", resume=True, steps=4096, workers=1
    )
    for prefix in ("learner.", "experience."):
        assert stored(parts, prefix) == stored(whole, prefix)


def test_a_python_game_plays_its_past_selves(tmp_path):
    players = "type=AI_NN;type=AI_RANDOM"
    run = train(tmp_path, Pennies, steps=1000, players=players, past_versions=2, past_steps=256)
    assert stored(run, "experience.league.")["copies"] >= 3


@pytest.mark.parametrize(
    ("game", "options", "words"),
    [
        ("cartpole", {"past_versions": 2}, "past_versions.*two seats"),
        ("connect_four", {"past_versions": 2, "players": "type=AI_NN"}, "one AI_NN that learns"),
        ("connect_four", {"past_steps": 10}, "past_steps.*past_versions"),
        ("connect_four", {"league": "type=AI_NN"}, "load key.*past_versions"),
        ("connect_four", {"league": "type=AI_RANDOM,weight=x"}, "weight must be"),
        ("connect_four", {"league": "type=AI_RANDOM,weight=0"}, "weight 0"),
        ("connect_four", {"league": "type=AI_NN,load=nowhere"}, "no run or checkpoint at nowhere"),
        ("connect_four", {"league": "type=AI_RANDOM,name=player0"}, "named 'player0'"),
        ("connect_four", {"players": "type=AI_NN,load=x;type=AI_RANDOM"}, "nobody would learn"),
        ("minirts", {"league": "type=AI_SIMPLE", "simple_ratio": 50}, "simple_ratio and league"),
        ("tower_defense", {"past_versions": 1}, "past_versions.*seats differ"),
    ],
)
def test_a_league_that_cannot_work_is_refused_before_the_run(game, options, words, tmp_path):
    with pytest.raises(PlayoutError, match=words):
        train(tmp_path / "run", game, steps=100, **options)
    assert not (tmp_path / "run").exists()


def test_several_frozen_opponents_take_a_seat_that_differs_from_the_learners(tmp_path):
    second = Relay(players="type=AI_RANDOM;type=AI_NN", two_roles=True)
    frozen = train(tmp_path / "frozen", second, steps=0).path
    league = f"type=AI_LAST;type=AI_NN,name=one,load={frozen};type=AI_NN,name=two,load={frozen}"
    first = Relay(players="type=AI_NN;type=AI_LAST", two_roles=True)
    rows = metrics(train(tmp_path / "run", first, steps=1024, league=league))
    assert [rows[-1][f"win_rate_vs_{name}"] for name in ("last", "one", "two")] == [1, 1, 1]
