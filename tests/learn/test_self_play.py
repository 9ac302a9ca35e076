import json
import math

import numpy as np
import pytest
import torch
from search_games import Heap, Wager, heap_results

import playout
from playout import PlayoutError
from playout.batching.params import Params
from playout.learn import trust
from playout.learn.experience.replay import ReplayBuffer
from playout.learn.experience.resignation import Resignation
from playout.learn.methods.alphazero import AlphaZero
from playout.learn.network import Network
from playout.learn.run_folder import open_checkpoint

QUICK = {"method": "alphazero", "quiet": True, "torch_threads": 1, "num_eval": 0, "num_games": 32}
QUICK |= {"replay_start": 100, "mcts_simulations": 12, "log_steps": 500}


def metrics(run):
    return [json.loads(line) for line in (run.path / "metrics.jsonl").read_text().splitlines()]


class Fixed(torch.nn.Module):
    def forward(self, s):
        return torch.tensor([[0.3, -1.2, 2.0]]), torch.tensor([0.25])


def test_the_loss_equals_its_formula_over_the_legal_moves():
    network = Network(Fixed(), Params(playout.Observation((1,)), playout.Discrete(3), 2, 1))
    rows = {"s": [[0.0]], "legal": [[True, True, False]], "search_policy": [[0.75, 0.25, 0.0]]}
    batch = {key: torch.tensor(value) for key, value in (rows | {"outcome": [-1.0]}).items()}
    (terms,) = AlphaZero(value_weight=2).losses(network, batch, torch.Generator())
    surprise = math.log(math.exp(0.3) + math.exp(-1.2)) - 0.75 * 0.3 + 0.25 * 1.2
    assert terms["loss"].item() == pytest.approx(surprise + 2 * 1.25**2)


def test_self_play_learns_the_true_values_and_moves_of_a_users_game(tmp_path):
    options = QUICK | {
        "num_eval": 200,
        "rate_steps": 3000,
        "rate_against": "type=AI_RANDOM,name=dice",
    }
    run = playout.train(Heap(stones=9), out=tmp_path, steps=7000, width=32, **options)
    reachable = [stones for stones in range(1, 10) if stones != 8]
    legal = np.arange(3) < np.array(reachable)[:, None]
    found = playout.load_policy(run, greedy=True)(
        {"s": np.eye(16, dtype="f4")[reachable], "legal": legal}
    )
    for stones, action in zip(reachable, found["a"].tolist(), strict=True):
        assert heap_results(stones)[action] == max(heap_results(stones))
    assert found["V"][-1].item() == pytest.approx(max(heap_results(9)), abs=0.3)
    assert run.evaluation.win_rate > 0.8
    assert [row["elo_vs_dice"] for row in metrics(run) if "elo_vs_dice" in row][-1] > 100
    assert any("wrong_resignations" in row for row in metrics(run))


@pytest.mark.slow
def test_self_play_learns_a_game_of_one_player_with_chance(tmp_path):
    """A blind gamble is worth 5 and the safe sum 7, which the value must learn."""
    options = QUICK | {"num_eval": 200, "players": "type=AI_MCTS,leaves=network,simulations=16"}
    assert (
        playout.train(
            Wager(is_shown=True), out=tmp_path, steps=6000, **options
        ).evaluation.mean_return
        > 6.5
    )


@pytest.mark.parametrize(
    "extra", [{"gate_steps": 400, "gate_games": 6}, {"mcts_selection": "puct"}]
)
def test_resuming_and_rating_leave_the_weights_as_they_would_be(tmp_path, extra):
    options = (
        QUICK
        | {
            "model": "resnet",
            "channels": 8,
            "blocks": 1,
            "batchsize": 16,
            "replay_size": 700,
            "rate_games": 2,
        }
        | extra
    )
    whole = playout.train("connect_four", out=tmp_path / "a", steps=1500, rate_steps=0, **options)
    playout.train("connect_four", out=tmp_path / "b", steps=900, rate_steps=500, **options)
    parts = playout.train("connect_four", out=tmp_path / "b", resume=True, steps=1500, quiet=True)
    first, second = open_checkpoint(whole).tensors, open_checkpoint(parts).tensors
    assert all(torch.equal(first[name], second[name]) for name in first if "random" not in name)


@pytest.mark.parametrize(("score", "is_promoted"), [(0.0, True), (1.0, False)])
def test_only_weights_that_pass_the_gate_play(tmp_path, score, is_promoted):
    gate = {"gate_steps": 300, "gate_games": 20, "gate_score": score, "rate_steps": 0}
    run = playout.train(Heap(stones=9), out=tmp_path, steps=1000, **QUICK | gate)
    assert (open_checkpoint(run).facts["progress"]["actor_version"] > 0) == is_promoted
    assert {row["promoted"] for row in metrics(run) if "promoted" in row} == {is_promoted}


def test_the_buffer_draws_from_the_latest_positions_only():
    buffer, rng = ReplayBuffer(10), np.random.default_rng(0)
    for first, stop in ((0, 4), (4, 30), (30, 33)):
        buffer.add({"legal": np.arange(first, stop)})
    assert set(buffer.sample(500, 99, rng)["legal"]) == set(range(23, 33))
    assert set(buffer.sample(500, 4, rng)["legal"]) == set(range(29, 33))


def test_the_resignation_margin_settles_at_the_wanted_error_rate():
    resignation, rng = Resignation(0.0, 0.05), np.random.default_rng(0)
    wrong = [resignation.observe(rng.uniform(0, 2, 20)) for _ in range(300)]
    assert np.mean(wrong[50:]) == pytest.approx(0.05, abs=0.01)
    assert resignation.margin == pytest.approx(0.1, abs=0.04)


def test_a_loaded_network_goes_to_the_search_that_is_named_first(tmp_path):
    run = playout.train("connect_four", out=tmp_path, steps=0, **QUICK)
    named = playout.evaluate(
        "connect_four", run, players="type=AI_MCTS", mcts_simulations=5, num_eval=2
    )
    assert named.players == (
        "type=AI_MCTS,name=player0,leaves=network,simulations=5;type=AI_MCTS,name=player1,simulations=5"
    )
    stored = playout.evaluate("connect_four", run, mcts_simulations=5, num_eval=2).players
    assert stored.endswith("network,simulations=5;type=AI_MCTS,name=player1,simulations=1000")
    timed = playout.evaluate("connect_four", run, mcts_seconds=0.001, num_eval=1).players
    assert timed.endswith("network,seconds=0.001;type=AI_MCTS,name=player1,simulations=1000")
    with pytest.raises(PlayoutError, match="do not act on a search"):
        playout.evaluate("connect_four", run, epsilon=0.1)
    with pytest.raises(PlayoutError, match="max_decisions=2"):
        playout.evaluate("connect_four", run, max_decisions=2, mcts_simulations=5, num_eval=2)


def test_a_stored_run_from_elsewhere_starts_no_program_and_writes_no_file(tmp_path, monkeypatch):
    dump = tmp_path / "trees.txt"
    players = f"type=AI_NN;type=AI_MCTS,simulations=2,save_tree_filename={dump}"
    run = playout.train("connect_four", out=tmp_path / "run", steps=0, players=players, **QUICK)
    monkeypatch.setenv("PLAYOUT_CACHE", str(tmp_path / "another machine"))
    monkeypatch.setattr(trust, "_named_here", set())
    with pytest.raises(PlayoutError, match="give --players yourself"):
        playout.evaluate("connect_four", run)
    with pytest.raises(PlayoutError, match="give --players yourself"):
        playout.train("connect_four", out=run.path, resume=True)
    assert not dump.exists()
    assert playout.evaluate("connect_four", run, players=players, num_eval=1).games == 1


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("minirts", {}, "a game of turns"),
        ("gym:CartPole-v1", {}, "needs compiled rules"),
        ("connect_four", {"players": "type=AI_RANDOM"}, "the closing match"),
        ("connect_four", {"mcts_epsilon": 0.2}, "selection=gumbel and epsilon"),
        ("connect_four", {"rate_against": "type=AI_NN"}, "rate_against takes"),
        ("connect_four", {"save_sgf": "games"}, "played games of Go"),
        ("connect_four", {"greedy": True}, "do not act on a search"),
        ("connect_four", {"mcts_discount": 0.9}, "games of one seat"),
        (Wager(), {"gate_steps": 5}, "two seats and a winner"),
    ],
)
def test_what_cannot_work_is_refused_before_a_run_begins(tmp_path, game, options, message):
    with pytest.raises(PlayoutError, match=message):
        playout.train(game, out=tmp_path / "run", **QUICK | options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("keys", "cause"), [("backup=AI_RANDOM,start=6", "backup"), ("load=other", "load key")]
)
def test_self_play_refuses_player_keys_that_its_games_would_ignore(keys, cause, tmp_path):
    players = f"type=AI_NN;type=AI_NN,{keys}"
    with pytest.raises(playout.PlayoutError, match=f"{cause} and the method alphazero"):
        playout.train("connect_four", method="alphazero", players=players, out=tmp_path)
