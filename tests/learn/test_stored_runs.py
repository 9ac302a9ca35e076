import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import playout
from playout.learn.run_folder import open_checkpoint

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format-*"))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_run_from_an_earlier_release_plays_as_it_did_and_resumes(folder, tmp_path):
    recorded = json.loads((folder / "evaluation.json").read_text())
    again = playout.evaluate("cartpole", folder, num_eval=recorded["games"], torch_threads=1)
    assert again.mean_return == pytest.approx(recorded["mean_return"], rel=0.1)
    run = shutil.copytree(folder, tmp_path / "run")
    assert playout.train("cartpole", out=run, resume=True, steps=8000, quiet=True).steps >= 8000
    assert (run / "metrics.jsonl").read_text().startswith((folder / "metrics.jsonl").read_text())


def test_an_option_that_is_newer_than_a_run_cannot_change_when_it_resumes(tmp_path):
    run = shutil.copytree(STORED[0], tmp_path / "run")
    with pytest.raises(playout.PlayoutError, match="has past_versions=0"):
        playout.train("cartpole", out=run, resume=True, past_versions=2)


def test_an_earlier_run_tells_how_far_its_curriculum_has_come():
    checkpoint = open_checkpoint(STORED[0])
    rows = map(json.loads, (STORED[0] / "metrics.jsonl").read_text().splitlines())
    games = checkpoint.config["options"]["training"]["num_games"]
    assert checkpoint.episodes_per_game * games == pytest.approx(
        sum(row["episodes"] for row in rows), abs=games
    )


KINDS = Path(__file__).parents[1] / "stored" / "kinds-1"
VALUES = json.loads((KINDS / "values.json").read_text())  # From the release that wrote the runs.


def values_of(run):
    policy = playout.load_policy(run)
    view, legal = policy.params.observation, np.ones((3, policy.params.num_action), bool)
    s = np.random.RandomState(0).randint(2, size=(3, *view.shape)).astype(view.dtype)
    lives = dict.fromkeys(policy.inputs, np.zeros(3, np.int64)) | {"id": np.arange(3)}
    return policy(lives | {"s": s, "legal": legal})["V"].tolist()


@pytest.mark.parametrize("name", VALUES)
def test_each_kind_of_earlier_run_gives_the_values_that_it_did_and_resumes(name, tmp_path):
    assert values_of(KINDS / name) == pytest.approx(VALUES[name], rel=1e-4)
    top = shutil.copytree(KINDS / name.partition("/")[0], tmp_path / name.partition("/")[0])
    before = open_checkpoint(KINDS / name)
    game, steps = before.config["game"], before.facts["progress"]["steps"]
    options = {"out": top, "resume": True, "num_eval": 2, "workers": 0, "quiet": True}
    playout.train(game, steps=steps, **options)
    assert values_of(tmp_path / name) == pytest.approx(VALUES[name], rel=1e-4)
    kept = open_checkpoint(tmp_path / name).arrays
    for key in (key for key in before.arrays if key.startswith("experience.")):
        np.testing.assert_equal(kept[key], before.arrays[key])
    playout.train(game, steps=steps + 40, **options)
    progress = open_checkpoint(tmp_path / name).facts["progress"]
    assert progress["steps"] >= steps + 40
    assert progress["updates"] > before.facts["progress"]["updates"]
