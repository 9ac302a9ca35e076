import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from go_oracles import sgf_of

import playout
from playout import PlayoutError
from playout.batching.params import Params
from playout.learn.methods.imitation import Imitation
from playout.learn.network import Network
from playout.learn.run_folder import open_checkpoint

SMALL = {"size": 9, "observation": "agz", "channels": 12, "blocks": 1, "num_games": 128}
QUIET = {"quiet": True, "torch_threads": 1}


class Fixed(torch.nn.Module):
    def predict_moves(self, s):
        odds = torch.tensor([[1.0, 3.0, 4.0], [2.0, 1.0, 1.0], [1.0, 1.0, 8.0]])
        return odds.log().expand(2, 3, 3), torch.tensor([0.5, 0.5])


def test_the_loss_weighs_the_kth_move_by_one_over_k_and_skips_unknown_results():
    network = Network(Fixed(), Params(playout.Observation((1,)), playout.Discrete(3), 1, 1))
    rows = {
        "s": [[0.0]] * 2,
        "legal": [[True, True, False]] * 2,
        "offline_a": [[1, 0, 2], [0, 1, 0]],
    }
    rows |= {"r": [-1.0, 0.0]}
    batch = {key: torch.tensor(value) for key, value in rows.items()}
    (terms,) = Imitation(value_weight=1).losses(network, batch, torch.Generator())
    first = -math.log(3 / 4) - math.log(2 / 4) / 2 - math.log(8 / 10) / 3 + 1.5**2
    second = -math.log(1 / 4) - math.log(1 / 4) / 2 - math.log(1 / 10) / 3
    assert terms["loss"].item() == pytest.approx((first + second) / 2)
    assert (terms["top1"].item(), terms["top5"].item()) == (0.5, 1.0)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """In each game the stones run along one line, so most moves follow from the two before."""
    folder = tmp_path_factory.mktemp("records")
    for line, length in np.ndindex(9, 3):
        moves = [9 * line + row for row in range(7 + length)]
        (folder / f"{line}-{length}.sgf").write_bytes(sgf_of(moves, RE="B+R", KM=7.5))
    return folder


@pytest.fixture(scope="module")
def run(records, tmp_path_factory):
    options = SMALL | QUIET | {"held_out": 0.3, "steps": 5000, "num_eval": 700, "lr": 1e-2}
    return playout.train("go", list_file=records, out=tmp_path_factory.mktemp("run"), **options)


def test_moves_of_held_out_records_are_predicted(run, records):
    found = run.evaluation
    assert (found.positions, found.split, len(found.losses)) == (700, "test", 3)
    assert found.interval[0] < found.top1 < found.interval[1]
    assert 0.65 < found.top1 <= found.top5
    again = playout.evaluate("go", run, list_file=records, num_eval=700, torch_threads=1)
    trained_on = playout.evaluate("go", run, list_file=records, split="train", torch_threads=1)
    assert dict(again) == dict(found)
    assert found.records + trained_on.records == 27


def test_a_test_split_that_holds_trained_records_is_refused(run, records, tmp_path):
    with pytest.raises(PlayoutError, match="may have trained on"):
        playout.evaluate("go", run, list_file=records, held_out=0.5)
    with pytest.raises(PlayoutError, match="may have trained on"):
        playout.train("go", load=run, out=tmp_path, list_file=records, held_out=0.5)


def test_an_analysis_takes_the_runs_game_and_the_networks_own_priors(run):
    plain, greedy = (playout.load_policy(run, greedy=greedy) for greedy in (False, True))
    first, second = (
        playout.analyse("go", [0], network=one, simulations=2) for one in (plain, greedy)
    )
    assert len(first.priors) == 82
    assert (first.priors == second.priors).all()
    with pytest.raises(PlayoutError, match=r"trained with observation uint8\[18, 9, 9\]"):
        playout.analyse("connect_four", network=plain)


def test_no_backprop_measures_and_changes_no_weight(run, records, tmp_path):
    options = QUIET | {"multipred_no_backprop": True, "steps": 1000, "num_eval": 0}
    still = playout.train("go", list_file=records, load=run, out=tmp_path, **options)
    before, after = open_checkpoint(run).tensors, open_checkpoint(still).tensors
    assert all(
        torch.equal(before[name], after[name]) for name in before if name.startswith("policy.")
    )
    assert '"top1": 0.' in (tmp_path / "metrics.jsonl").read_text()


def test_self_play_starts_from_supervised_weights_and_saves_its_games(run, tmp_path):
    options = QUIET | {"num_games": 8, "mcts_simulations": 2, "max_moves": 20, "replay_start": 50}
    options |= {"steps": 100, "num_eval": 0, "lr": 0.0, "save_sgf": tmp_path / "games"}
    played = open_checkpoint(playout.train("go", load=run, out=tmp_path / "run", **options))
    assert (played.config["method"], played.config["options"]["game"]["list_file"]) == (
        "alphazero",
        "",
    )
    name = "learner.model.trunk.0.weight"
    assert torch.equal(
        played.tensors[name], open_checkpoint(run).tensors[name.replace("learner", "policy")]
    )
    assert len(list((tmp_path / "games").iterdir())) >= 8


def test_the_network_plays_in_an_evaluation_and_through_gtp(run):
    assert playout.evaluate("go", run, num_eval=2, torch_threads=1).games == 2
    flags = ["--load", run.path, "--mcts_simulations", "8", "--mcts_pick_method", "strongest_prior"]
    lines = "boardsize 19\nboardsize 9\nplay b D1\nplay w D2\nplay b D3\ngenmove w\n"
    command = [
        sys.executable,
        "-m",
        "playout",
        "gtp",
        *flags,
        "--torch_threads",
        "1",
        "--mcts_resign",
        "0",
    ]
    replies = subprocess.run(command, input=lines, capture_output=True, text=True).stdout.split(
        "\n\n"
    )
    assert (replies[0], replies[-2]) == ("? unacceptable size: the network is for 9", "= D4")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "all"}, "split=all and training do not go together"),
        ({"method": "ppo"}, "list_file and the method ppo"),
        ({"method": "imitation", "list_file": ""}, "give --list_file"),
        ({"players": "type=AI_RANDOM"}, "list_file and the player"),
    ],
)
def test_options_that_do_not_go_together_are_refused(records, tmp_path, options, message):
    with pytest.raises(PlayoutError, match=message):
        playout.train("go", out=tmp_path, **{"list_file": records} | SMALL | QUIET | options)
