import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

import playout
from playout import PlayoutError
from playout.learn.run_folder import open_checkpoint
from playout.learn.seeds import spread_of

SMALL = {"num_games": 16, "T": 9, "steps": 512, "num_eval": 20, "torch_threads": 1, "workers": 0}


def weights(path):
    return {name: tensor.tolist() for name, tensor in open_checkpoint(path).tensors.items()}


@pytest.mark.parametrize(
    ("count", "published"), [(2, 12.706), (3, 4.303), (10, 2.262), (121, 1.980)]
)
def test_the_interval_is_students(count, published):
    spread = spread_of([1.0] + [0.0] * (count - 1))  # Its standard error is 1 / count.
    assert (spread.interval[1] - spread.mean) * count == approx(published, abs=1e-3)


def test_each_seed_is_the_run_that_it_would_be_alone(tmp_path):
    result = playout.train("connect_four", out=tmp_path / "all", seeds=3, seed=4, **SMALL)
    alone = playout.train("connect_four", out=tmp_path / "one", seed=5, **SMALL)
    assert result.seeds == [4, 5, 6] and weights(tmp_path / "all" / "seed-5") == weights(alone)
    rates = [run.evaluation.win_rate for run in result.runs]
    assert (
        result.summary["win_rate"].mean == approx(sum(rates) / 3)
        and rates[1] == alone.evaluation.win_rate
    )
    assert (
        json.loads((result.path / "seeds.json").read_text())["summary"]["win_rate"]["values"]
        == rates
    )


def test_resuming_finishes_the_seeds_that_had_not_begun_with_the_same_options(tmp_path, cli):
    start = playout.train("cartpole", out=tmp_path / "start", **SMALL)
    flags = [word for name, value in SMALL.items() for word in (f"--{name}", value)]
    out = tmp_path / "all"
    code, printed, _ = cli(
        "train", "cartpole", "--out", out, "--seeds", "7,2", "--load", start.path, *flags
    )
    assert code == 0 and "Mean over the seeds 7, 2" in printed and "win rate" not in printed
    before = weights(out / "seed-2")
    shutil.rmtree(out / "seed-2")
    assert cli("train", "cartpole", "--out", out, "--resume")[1].endswith(
        printed[printed.index("Mean over") :]
    )
    assert weights(out / "seed-2") == before
    with pytest.raises(PlayoutError, match="name one of its seed-N"):
        playout.load_policy(out)
    for options, words in [({"minutes": 1}, "Give steps"), ({"seeds": 3}, r"seeds \[7, 2\]")]:
        with pytest.raises(PlayoutError, match=words):
            playout.train("cartpole", out=out, resume=True, **options)
    playout.train("cartpole", out=out / "seed-2", resume=True, steps=1024)
    for options in ({}, {"steps": 600}):
        with pytest.raises(PlayoutError, match=r"seed-2.*at least 1,024"):
            playout.train("cartpole", out=out, resume=True, **options)
    evened = playout.train("cartpole", out=out, resume=True, steps=1024)
    assert [run.steps for run in evened.runs] == [1024, 1024]
    with pytest.raises(PlayoutError, match="already holds a run"):
        playout.train("cartpole", out=out, **SMALL)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"seeds": 1}, "seeds must be from 2"),
        ({"seeds": "1,1"}, "different seeds"),
        ({"seeds": "many"}, "a count, or a list"),
        ({"seeds": [1, 2], "seed": 3}, "seed and a list of seeds"),
        ({"seeds": 2, "num_eval": 0}, "seeds and num_eval"),
        ({"seeds": 2, "model": "units"}, "max_unit_cmd"),
    ],
)
def test_bad_seeds_are_refused_and_leave_the_folder_free(options, words, tmp_path):
    with pytest.raises(PlayoutError, match=words):
        playout.train("cartpole", out=tmp_path, **SMALL | options)
    assert not list(tmp_path.iterdir())


def test_a_stored_record_changes_nothing_but_the_budget(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "stored/kinds-1/seeds", tmp_path / "run")
    record = json.loads((out / "seeds.json").read_text())
    record["changes"] = {"num_eval": 3, "save_replay_prefix": f"{tmp_path}/", "replay_every": 1}
    (out / "seeds.json").write_text(json.dumps(record))
    result = playout.train("cartpole", out=out, resume=True, steps=400, workers=0, quiet=True)
    assert [run.evaluation.games for run in result.runs] == [3, 3]
    assert list(tmp_path.iterdir()) == [out]


def test_seeds_that_were_killed_before_their_first_checkpoint_can_begin_again(tmp_path):
    (tmp_path / "seeds.json").write_text("{}")
    (tmp_path / "seed-0" / "checkpoints").mkdir(parents=True)
    assert playout.train("cartpole", out=tmp_path, seeds=2, **SMALL).seeds == [0, 1]
